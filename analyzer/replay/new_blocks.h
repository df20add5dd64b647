// An observer that sums the blocks that come into use from now on. Older blocks count neither
// while they live nor when they go.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <tuple>

#include "replay/change.h"

namespace vramtrace {

class NewBlocks : public LedgerObserver {
 public:
  void OnChange(const Change& change) override {
    const Block& block = change.block;
    if (change.kind == Change::kFailed || !block.In(Layer::kInUse)) return;
    const std::tuple key(block.address, block.api, block.name);
    if (change.kind == Change::kRemoved) {
      removed_was_new_ = live_.erase(key) != 0;
      if (!removed_was_new_) return;
      Tally& tally = tallies_[block.device];
      tally.Shrink(tally.EntryOf(block.site), block.bytes);
      return;
    }
    const bool comes_back = !change.is_call();
    if (comes_back && !removed_was_new_) return;
    live_.insert(key);
    Tally& tally = tallies_[block.device];
    Tally::Entry& line = tally.EntryOf(block.site);
    tally.Grow(line, block.bytes, block.allocated_us, block.shape);
    if (!comes_back) tally.CountAllocation(line, block.bytes);
  }

  const std::map<Device, Tally>& tallies() const { return tallies_; }

 private:
  absl::flat_hash_set<std::tuple<uint64_t, Api, NameId>> live_;
  std::map<Device, Tally> tallies_;
  bool removed_was_new_ = false;
};

}  // namespace vramtrace
