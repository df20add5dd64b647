#include "analysis/groups.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "analysis/second_pass.h"

namespace vramtrace {

Groups::Groups(const Replay& replay, GroupBy by) : replay_(&replay), by_(by) {
  if (by != GroupBy::kLine) return;
  for (SiteId site = 0; site < replay.sites().all().size(); ++site)
    groups_.push_back({Block{.site = site, .device = {}}});
}

Groups::Id Groups::Of(const Block& block) {
  if (by_ == GroupBy::kLine) return block.site;
  const GroupKey& key = KeyOf(by_);
  const auto [known, has_new_ids] = by_ids_.try_emplace(key.ids(block));
  if (has_new_ids) {
    const auto [same, is_new] =
        by_identity_.try_emplace(key.identity(block, *replay_), static_cast<Id>(groups_.size()));
    if (is_new) groups_.push_back({block});
    known->second = same->second;
  }
  Group& group = groups_[known->second];
  if (group.example.site != block.site) group.has_one_line = false;
  return known->second;
}

GroupTotals SumOverRun(const Analysis& analysis, const ProcessDevice& device, GroupBy by) {
  if (by == GroupBy::kLine) return {Groups(device.replay(), by), device.tally()};
  GroupTotals totals{Groups(device.replay(), by), {}};
  ReplayAgain(analysis, *device.process, [&](const Change& change) {
    const Block& block = change.block;
    if (change.kind == Change::kFailed || block.device != device.device || !block.In(device.layer))
      return;
    Tally::Entry& group = totals.tally.EntryOf(totals.groups.Of(block));
    // A block counts for the group that it ends up in, as when its shape comes late.
    const bool moves = change.is_amendment();
    if (change.kind == Change::kAdded) {
      totals.tally.Grow(group, block.bytes, block.allocated_us, block.shape);
      if (change.reason != Change::kFailedFree) totals.tally.CountAllocation(group, block.bytes);
    } else {
      totals.tally.Shrink(group, block.bytes);
      if (moves) totals.tally.UncountAllocation(group, block.bytes);
    }
  });
  return totals;
}

std::vector<BlockGroup> SumAtMoment(const std::vector<Block>& blocks, const Replay& replay,
                                    Layer layer, GroupBy by) {
  Groups groups(replay, by);
  absl::flat_hash_map<Groups::Id, size_t> indexes;
  absl::flat_hash_set<std::pair<size_t, SiteId>> lines;
  std::vector<BlockGroup> sums;
  for (const Block& block : blocks) {
    if (!block.In(layer)) continue;
    const auto [index, is_new] = indexes.try_emplace(groups.Of(block), sums.size());
    if (is_new) sums.push_back({block});
    BlockGroup& sum = sums[index->second];
    sum.bytes += block.bytes;
    ++sum.blocks;
    sum.has_adopted = sum.has_adopted || block.is_adopted;
    sum.first_allocated_us = std::min(sum.first_allocated_us, block.allocated_us);
    if (lines.emplace(index->second, block.site).second) ++sum.lines;
  }
  std::stable_sort(sums.begin(), sums.end(),
                   [](const BlockGroup& a, const BlockGroup& b) { return a.bytes > b.bytes; });
  return sums;
}

void AddTo(BlockSums& sums, const Block& block, GroupBy by) {
  BlockSum& sum = sums.try_emplace(KeyOf(by).ids(block), BlockSum{block}).first->second;
  ++sum.blocks;
  sum.bytes += block.bytes;
}

BlockSums SumByIds(const std::vector<Block>& blocks, Layer layer, GroupBy by) {
  BlockSums sums;
  for (const Block& block : blocks) {
    if (block.In(layer)) AddTo(sums, block, by);
  }
  return sums;
}

}  // namespace vramtrace
