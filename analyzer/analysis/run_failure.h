// Did a run succeed? One that died early has a low peak, which proves nothing.
#pragma once

#include <optional>
#include <vector>

#include "replay/device.h"
#include "run/find_runs.h"

namespace vramtrace {

struct ProcessAnalysis;

struct RunFailure {
  std::optional<Device> out_of_memory_on;  // If empty, `exit_status` is the failure.
  int exit_status = 0;
  int32_t rank = -1;  // Of the process with that status, or -1 for the command.
};

// Any process may have run out of memory for good, but only the status of the command and of each
// rank counts, not that of their workers. A status that was not recorded counts as 0.
std::optional<RunFailure> FindFailure(const Run& run,
                                      const std::vector<ProcessAnalysis>& processes);

}  // namespace vramtrace
