// How do a job's ranks compare, and which line makes one heavier?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/analysis.h"

namespace vramtrace {

// A process, on its fullest GPU or else the CPU.
struct Contender {
  const Tally& tally() const { return (*account)[layer]; }
  uint64_t peak() const { return tally().totals().peak_bytes; }

  const ProcessAnalysis* process;
  Device device;
  const Account* account;
  Layer layer;
};

// What a line holds at each of two processes' own peaks.
struct Excess {
  const Site* site;
  uint64_t bytes;
  uint64_t typical_bytes;
};

struct Comparison {
  std::vector<Contender> contenders;  // By rank.
  Contender heaviest;
  Contender typical;           // The median.
  std::vector<Excess> excess;  // The lines that hold more in the heaviest, worst first.
};

// The heaviest GPU of any process, with managed memory as one of them, or else the heaviest CPU.
std::optional<Contender> Heaviest(const Analysis& analysis);

// Empty unless there are several ranks, or more main processes than a screen holds.
std::optional<Comparison> CompareRanks(const Analysis& analysis);

std::string FormatComparison(const Comparison& comparison);

}  // namespace vramtrace
