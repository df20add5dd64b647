#pragma once

#include <cstdint>
#include <functional>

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
};

// Delivers all that a process has recorded: its trace, and then what is still in its rings. Changes
// no file, and may run while the process and the collector do.
Outcome ReadProcess(const Path& trace, Symbolizer& symbolizer, RecordSink& sink,
                    const std::function<void(uint64_t)>& on_bytes_read = {});

bool HasRings(const Path& trace);

}  // namespace vramtrace
