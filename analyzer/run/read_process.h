#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/file.h"
#include "symbols/symbolizer.h"
#include "trace/records.h"

namespace vramtrace {

struct Outcome {
  // kElsewhere: the trace has no end, and the run has rings that this host cannot reach.
  enum State { kExited, kExecuted, kKilled, kRunning, kElsewhere, kCut, kDamaged };

  bool complete() const { return (state == kExited || state == kExecuted) && lost_events == 0; }

  State state = kCut;
  uint64_t lost_events = 0;
  std::optional<int> exit_status = {};
  uint64_t alive_us = 0;  // The process is known to have run this long.
};

// Delivers all that a process has recorded, once each: its trace, and then what is still in its
// rings. Changes no file, and may run while the process and the collector do. Each call goes on
// where the last one stopped.
class ProcessReader {
 public:
  using OnBytesRead = std::function<void(uint64_t)>;

  ProcessReader(const Path& trace, Symbolizer& symbolizer, RecordSink& sink);
  ~ProcessReader();
  ProcessReader(const ProcessReader&) = delete;
  ProcessReader& operator=(const ProcessReader&) = delete;

  // The trace's next chunk, if it has one by now.
  bool ReadChunk(const OnBytesRead& on_bytes_read = {});

  Outcome ReadAll(const OnBytesRead& on_bytes_read = {});

  // Whether the last ReadAll left no slot of a ring unread.
  bool caught_up() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline Outcome ReadProcess(const Path& trace, Symbolizer& symbolizer, RecordSink& sink,
                           const ProcessReader::OnBytesRead& on_bytes_read = {}) {
  return ProcessReader(trace, symbolizer, sink).ReadAll(on_bytes_read);
}

bool HasRings(const Path& trace);

}  // namespace vramtrace
