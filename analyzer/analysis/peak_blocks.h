// Remembers a device's blocks at a peak, in constant time for each change: they are the blocks from
// before then that still live, and those that have gone since. Each has its last labels.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "replay/change.h"
#include "replay/ledger.h"

namespace vramtrace {

class PeakBlocks {
 public:
  // The first of the highest levels is the peak.
  using Level = std::pair<uint64_t, uint64_t>;

  // `now` is the last serial.
  void Add(const Change& change, Level level, uint64_t now) {
    if (change.kind == Change::kAdded) {
      if (level <= highest_) return;
      highest_ = level;
      serial_ = now;
      labels_ = change.block.labels;
      gone_.clear();
    } else if (change.block.serial <= serial_ && change.reason != Change::kDescribed) {
      gone_.push_back(change.block);
    }
  }

  Level level() const { return highest_; }
  uint64_t serial() const { return serial_; }
  const Labels& labels() const { return labels_; }  // Of the block that reached it.

  // In no order.
  std::vector<Block> Blocks(const Ledger& ledger, Device device) const {
    std::vector<Block> blocks;
    absl::flat_hash_set<uint64_t> serials;
    for (const Block& block : gone_) {
      if (serials.insert(block.serial).second) blocks.push_back(block);
    }
    ledger.ForEachBlock([&](const Block& block) {
      if (block.device == device && block.serial <= serial_ && !serials.contains(block.serial))
        blocks.push_back(block);
    });
    return blocks;
  }

 private:
  Level highest_;
  uint64_t serial_ = 0;
  Labels labels_;
  std::vector<Block> gone_;
};

}  // namespace vramtrace
