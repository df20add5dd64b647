// What would a change to the program save? Each is replayed on the lives of the blocks around the
// peak, since the peak may move to another phase.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/analysis.h"

namespace vramtrace {

struct Saving {
  enum Kind { kHalfBatch, kCheckpointing, kFusedOptimizer, kStatelessOptimizer, kNoGrad, kRelease };

  Kind kind;
  uint64_t bytes = 0;
  std::string layers = {};  // To checkpoint: "transformer.h.*".
  uint64_t serial = 0;      // Of a block to release.
};

// The three that save the most, if they save a fiftieth. They are for the device's out-of-memory,
// if the process failed with one, and else for its peak.
std::vector<Saving> FindSavings(const ProcessAnalysis& process, Device device);

}  // namespace vramtrace
