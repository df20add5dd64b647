// The blocks that are alive at a moment, and their sums by line, by shape or by stack.
#pragma once

#include <string>
#include <vector>

#include "views/moment.h"

namespace vramtrace {

struct Snapshot {
  const ProcessAnalysis* process;
  Device device;
  const Account* account;  // As it is at the end.
  uint64_t time_us = 0;
  std::optional<DeviceSample> sample;  // The last before an out-of-memory.
  std::vector<Block> blocks;           // Of every layer, largest first.

  uint64_t AgeOf(const Block& block) const { return time_us - std::min(time_us, block.born_us); }
};

// One for each selected device that has such a moment. Each has its own peak.
std::vector<Snapshot> TakeSnapshots(const Analysis& analysis, const ProcessAnalysis& process,
                                    const Moment& moment);

enum class GroupBy { kLine, kShape, kStack };

struct BlockGroup {
  const Block* largest;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  uint64_t oldest_us = 0;
  uint64_t lines = 0;
};

// Largest first.
std::vector<BlockGroup> Group(const Snapshot& snapshot, Layer layer, GroupBy by);

// Innermost first: the Python frames if there are any, and else the native ones.
std::vector<StackEntry> StackOf(const Block& block, const Catalog& catalog);

std::string FormatGroups(const Snapshot& snapshot, Layer layer, GroupBy by, size_t limit);

// "float32[8, 64]", or what handed the block out.
std::string FormatContents(const Block& block, const Replay& replay);

}  // namespace vramtrace
