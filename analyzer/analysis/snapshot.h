// The blocks that are alive at a moment.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/groups.h"
#include "analysis/moment.h"

namespace vramtrace {

struct Snapshot {
  const Replay& replay() const { return *process->replay; }
  uint64_t AgeAt(uint64_t allocated_us) const { return time_us - std::min(time_us, allocated_us); }
  BlockSum Total(Layer layer) const;
  std::vector<BlockGroup> Sum(Layer layer, GroupBy by) const {
    return SumAtMoment(blocks, replay(), layer, by);
  }

  const ProcessAnalysis* process;
  Device device;
  const Account* account;  // As it is at the run's end.
  uint64_t time_us = 0;
  std::optional<DeviceSample> sample;  // At an out-of-memory, the last one before it.
  std::vector<Block> blocks;           // Of every layer, largest first.
};

// One for each selected device that has such a moment. Each device has its own peak.
std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const ProcessAnalysis& process,
                                    const Moment& moment);

// The same for every process. A helper that ran out of memory is always among them.
enum class Helpers { kLeaveOut, kInclude };
std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const Moment& moment,
                                    Helpers helpers);

}  // namespace vramtrace
