// Does a process's resident memory grow with its steps?
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/loop_tracker.h"
#include "trace/records.h"

namespace vramtrace {

struct HostGrowth {
  uint64_t bytes_per_step = 0;
  bool is_certain = false;  // If not, the steps were too few to tell it from warm-up.
};

// Empty if it does not grow.
std::optional<HostGrowth> FindHostGrowth(const std::vector<HostSample>& samples, const Loop& loop,
                                         const LoopTracker& tracker);

}  // namespace vramtrace
