// How do a job's ranks compare, and which line makes one heavier?
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/process_device.h"

namespace vramtrace {

// What a line holds in the heaviest process and in the median one, each at its own peak.
struct Excess {
  const Site* site;
  uint64_t bytes;
  uint64_t typical_bytes;
};

struct RankComparison {
  // The one to look at first: one that ran out of memory, or else that one, or else the heaviest.
  ProcessDevice Foremost(const ProcessAnalysis* leaking) const;

  std::vector<ProcessDevice> members;  // By rank, each on its heaviest device.
  ProcessDevice heaviest;
  ProcessDevice typical;       // The median.
  std::vector<Excess> excess;  // The lines that hold more in the heaviest, worst first.
};

// Empty unless there are several ranks, or more main processes than a screen holds.
std::optional<RankComparison> CompareRanks(const Analysis& analysis);

}  // namespace vramtrace
