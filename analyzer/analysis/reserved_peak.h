// Remembers a device's blocks at the peak of its reserved memory, in constant time for each change:
// they are the blocks from before then that still live, and those that have gone since.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "replay/change.h"
#include "replay/ledger.h"

namespace vramtrace {

// Of all the moments at which the most is reserved, it takes the one with the most in use.
class ReservedPeak {
 public:
  void Add(const Change& change, uint64_t now) {
    if (change.kind == Change::kAdded) {
      const std::pair level(change.account[Layer::kDriver].totals().live_bytes,
                            change.account[Layer::kInUse].totals().live_bytes);
      if (level <= highest_) return;
      highest_ = level;
      serial_ = now;
      gone_.clear();
    } else if (change.block.serial <= serial_ && change.kind == Change::kRemoved &&
               change.reason != Change::kDescribed) {
      gone_.try_emplace(change.block.serial, change.block);
    }
  }

  uint64_t reserved_bytes() const { return highest_.first; }
  uint64_t in_use_bytes() const { return highest_.second; }

  // In no order.
  std::vector<Block> Blocks(const Ledger& ledger, Device device) const {
    std::vector<Block> blocks;
    blocks.reserve(gone_.size());
    for (const auto& [serial, block] : gone_) blocks.push_back(block);
    ledger.ForEachBlock([&](const Block& block) {
      if (block.device == device && block.serial <= serial_ && !gone_.contains(block.serial))
        blocks.push_back(block);
    });
    return blocks;
  }

 private:
  std::pair<uint64_t, uint64_t> highest_;
  uint64_t serial_ = 0;
  absl::flat_hash_map<uint64_t, Block> gone_;  // By serial.
};

}  // namespace vramtrace
