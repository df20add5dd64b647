// A process's latest allocations of a framework's blocks on GPUs. Where a step runs out of memory,
// the step before shows how much more it would have needed.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/stack_history.h"

namespace vramtrace {

class RecentAllocations {
 public:
  static constexpr size_t kMostKept = 1 << 15;

  void Add(const StackHistory& stack, const Change& change) {
    if (entries_.size() < kMostKept) entries_.emplace_back();
    entries_[count_++ % kMostKept] = {static_cast<uint32_t>(change.block.serial), stack.number,
                                      InKiB(change.block.bytes),
                                      InKiB(change.account[Layer::kInUse].totals().live_bytes)};
  }

  size_t size() const { return entries_.size(); }

  // How far use rose after the same allocation in an earlier step. Empty if none is remembered.
  // `live` has the device's blocks now.
  std::optional<uint64_t> RestOfStep(const Block& request, const std::vector<Block>& live,
                                     const StackHistories& histories,
                                     const LoopTracker& loops) const;

  void Serialize(auto& archive) { archive(entries_, count_); }

 private:
  struct Entry {
    uint32_t serial;  // Its low half.
    uint32_t stack;
    uint32_t kibibytes;
    uint32_t in_use_kibibytes;

    void Serialize(auto& archive) { archive(serial, stack, kibibytes, in_use_kibibytes); }
  };

  static uint32_t InKiB(uint64_t bytes) { return static_cast<uint32_t>(bytes >> 10); }

  std::vector<Entry> entries_;  // In a circle.
  uint64_t count_ = 0;
};

}  // namespace vramtrace
