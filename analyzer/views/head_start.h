#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "views/analysis.h"

namespace vramtrace {

// Replays a run's long traces as they grow, so that Analyze has little left to do when they end.
// It takes on a limited number, and stops where this process would grow large.
class HeadStart {
 public:
  HeadStart(Path run, Selection selection);
  ~HeadStart();

  // Whether the run has a trace that is long enough.
  static bool IsWorthIt(const Path& run);

  // Reads a chunk of each trace. Returns whether there was any.
  bool Advance();

  // Reads the rest of `process.trace`. Returns false, with `process` unchanged, if that has to be
  // read from its start. Threads may finish different processes at once.
  bool Finish(ProcessAnalysis& process, const ProcessReader::OnBytesRead& on_bytes_read);

 private:
  struct Begun;

  void LookAround();

  Path run_;
  Selection selection_;
  std::map<Path, std::unique_ptr<Begun>> begun_;  // By file name. Null if it has failed.
  std::chrono::steady_clock::time_point next_look_;
  bool is_full_ = false;
};

}  // namespace vramtrace
