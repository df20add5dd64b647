// Remembers a device's blocks at a moment, in constant time for each change: they are the blocks
// from before then that still live, and those that have gone since. Each has its last labels.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "replay/change.h"
#include "replay/ledger.h"

namespace vramtrace {

class MomentBlocks {
 public:
  // Makes this the moment. `serial` is the last one before it.
  void Set(uint64_t serial, uint64_t time_us) {
    serial_ = serial;
    time_us_ = time_us;
    gone_.clear();
  }

  // Takes the device's changes after the moment.
  void Add(const Change& change) {
    if (change.kind == Change::kRemoved && change.block.serial <= serial_ &&
        change.reason != Change::kDescribed)
      gone_.push_back(change.block);
  }

  uint64_t serial() const { return serial_; }
  uint64_t time_us() const { return time_us_; }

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

  void Serialize(auto& archive) { archive(serial_, time_us_, gone_); }

 private:
  uint64_t serial_ = 0;
  uint64_t time_us_ = 0;
  std::vector<Block> gone_;
};

class PeakBlocks : public MomentBlocks {
 public:
  // The first of the highest levels is the peak.
  using Level = std::pair<uint64_t, uint64_t>;

  // `now` is the last serial.
  void Add(const Change& change, Level level, uint64_t now) {
    if (change.kind != Change::kAdded || level <= highest_) return MomentBlocks::Add(change);
    highest_ = level;
    labels_ = change.block.labels;
    Set(now, change.event.time_us);
  }

  Level level() const { return highest_; }
  const Labels& labels() const { return labels_; }  // Of the block that reached it.

  void Serialize(auto& archive) { archive(static_cast<MomentBlocks&>(*this), highest_, labels_); }

 private:
  Level highest_;
  Labels labels_;
};

}  // namespace vramtrace
