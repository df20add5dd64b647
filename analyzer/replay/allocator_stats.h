// The counters of PyTorch's caching allocator, worked out from one device's blocks and segments.
#pragma once

#include <array>
#include <cstdint>

#include "replay/change.h"
#include "replay/segment_map.h"

namespace vramtrace {

// PyTorch's allocator keeps small and large blocks in separate pools of segments.
bool IsInSmallPool(const Block& block, bool as_segment);

struct Counter {
  void Change(int64_t amount);

  uint64_t current = 0;
  uint64_t peak = 0;
  uint64_t allocated = 0;
  uint64_t freed = 0;
};

struct PoolCounters {
  void Change(bool small, int64_t amount) {
    all.Change(amount);
    (small ? small_pool : large_pool).Change(amount);
  }

  // Takes back an allocation and its free.
  void Uncount(bool small, uint64_t amount) {
    for (Counter* counter : {&all, small ? &small_pool : &large_pool}) {
      counter->allocated -= amount;
      counter->freed -= amount;
    }
  }

  std::array<std::pair<const char*, const Counter*>, 3> ByName() const {
    return {{{"all", &all}, {"small_pool", &small_pool}, {"large_pool", &large_pool}}};
  }

  Counter all;
  Counter small_pool;
  Counter large_pool;
};

class AllocatorStats : public LedgerObserver {
 public:
  // `of_direct_blocks` is for a program with no allocator: each direct block is then its own
  // segment.
  explicit AllocatorStats(bool of_direct_blocks) : of_direct_blocks_(of_direct_blocks) {}

  void OnChange(const Change& change) override;

  PoolCounters allocation;
  PoolCounters allocated_bytes;
  PoolCounters segment;
  PoolCounters reserved_bytes;
  PoolCounters inactive_split;
  PoolCounters inactive_split_bytes;
  uint64_t retries = 0;
  uint64_t out_of_memory = 0;

  // Expandable segments and the driver's pools have no segments and no splits that can be counted.
  bool has_plain_segments = true;

 private:
  void OnFailure(const Change& change);

  bool of_direct_blocks_;
  SegmentMap map_;
  bool retrying_ = false;
};

}  // namespace vramtrace
