// Replays a run's long traces while they grow, so that Analyze has little left to do when the
// program ends. It takes on a limited number of traces, and stops before this process grows large.
#pragma once

#include <chrono>
#include <map>
#include <memory>

#include "analysis/analysis.h"

namespace vramtrace {

class IncrementalAnalysis {
 public:
  IncrementalAnalysis(Path run, Selection selection);
  ~IncrementalAnalysis();

  // Whether the run has a trace that is long enough.
  static bool IsWorthIt(const Path& run);

  // Reads a chunk of each trace. Returns whether there was any.
  bool Advance();

  // Reads the rest of `process.trace`. Returns false, with `process` unchanged, if that has to be
  // read from its start. Threads may finish different processes at once.
  bool Finish(ProcessAnalysis& process, const ProcessReader::OnBytesRead& on_bytes_read);

 private:
  struct Partial;

  void FindNewTraces();

  Path run_;
  Selection selection_;
  std::map<Path, std::unique_ptr<Partial>> partials_;  // By file name. Null if it has failed.
  std::chrono::steady_clock::time_point next_look_;
  bool is_full_ = false;
};

}  // namespace vramtrace
