// Sorts one process's blocks into groups by a key, and sums the groups: at one moment, or over the
// whole run.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/group_key.h"
#include "analysis/process_device.h"

namespace vramtrace {

// Numbers the groups from 0, as it meets them. By line, a group's id is its SiteId.
class Groups {
 public:
  using Id = SiteId;

  Groups(const Replay& replay, GroupBy by);

  Id Of(const Block& block);

  GroupBy by() const { return by_; }
  // A block of that group, which shows what they have in common.
  const Block& example(Id id) const { return groups_[id].example; }
  // Whether all its blocks so far came from the example's line.
  bool has_one_line(Id id) const { return groups_[id].has_one_line; }

 private:
  struct Group {
    Block example;
    bool has_one_line = true;
  };

  const Replay* replay_;
  GroupBy by_;
  std::vector<Group> groups_;
  absl::flat_hash_map<GroupIds, Id> by_ids_;
  absl::flat_hash_map<std::string, Id> by_identity_;
};

// A device's sums over the whole run. In the tally, a group takes the place of a line.
struct GroupTotals {
  Groups groups;
  Tally tally;
};

// For any key but the line, it takes a second pass.
GroupTotals SumOverRun(const Analysis& analysis, const ProcessDevice& device, GroupBy by);

// The blocks of one group at one moment.
struct BlockGroup {
  Block largest;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  uint64_t first_allocated_us = UINT64_MAX;
  bool has_adopted = false;  // Then its first block is older than that.
  uint64_t lines = 0;        // That its blocks came from.
};

// `blocks` are sorted largest first, and so is the result.
std::vector<BlockGroup> SumAtMoment(const std::vector<Block>& blocks, const Replay& replay,
                                    Layer layer, GroupBy by);

// Sums by GroupKey::ids alone, which keeps apart the native stacks under one Python stack. It is
// for flame graphs, which merge what reads alike.
struct BlockSum {
  Block example;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
};
using BlockSums = std::map<GroupIds, BlockSum>;

void AddTo(BlockSums& sums, const Block& block, GroupBy by);
BlockSums SumByIds(const std::vector<Block>& blocks, Layer layer, GroupBy by);

}  // namespace vramtrace
