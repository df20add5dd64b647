#include "replay/allocator_stats.h"

#include <algorithm>

namespace vramtrace {
namespace {

constexpr uint64_t kLargestSmallBlock = 1 << 20;
constexpr uint64_t kSmallSegment = 2 << 20;

}  // namespace

bool IsInSmallPool(const Block& block, bool as_segment) {
  return block.bytes <= (as_segment ? kSmallSegment : kLargestSmallBlock);
}

void Counter::Change(int64_t amount) {
  const auto change = static_cast<uint64_t>(amount);
  current += change;
  if (amount > 0) {
    allocated += change;
    peak = std::max(peak, current);
  } else {
    freed -= change;
  }
}

// PyTorch tries once more, after emptying its cache, whether the driver or its own limit refused.
void AllocatorStats::OnFailure(const Change& change) {
  const bool of_segment = change.block.role == Role::kSegment;
  if (!retrying_ &&
      (of_segment || (change.block.api == Api::kTorch && change.block.device.is_gpu())))
    ++retries;
  retrying_ = of_segment;
}

void AllocatorStats::OnChange(const Change& change) {
  const Block& block = change.block;
  const bool direct = block.role == Role::kDirect;
  out_of_memory = change.account.out_of_memory;
  if (block.role == Role::kImported || block.role == Role::kAsleep ||
      (direct && !of_direct_blocks_))
    return;
  if (change.kind == Change::kFailed) return OnFailure(change);
  if (!change.reaches_allocator()) return;

  const bool added = change.kind == Change::kAdded;
  const int64_t sign = added ? 1 : -1;
  const auto bytes = static_cast<int64_t>(added ? block.bytes : -block.bytes);
  const bool small = IsInSmallPool(block, block.role == Role::kSegment);
  // A block that is amended has not been freed. It is counted anew, as what it has become.
  const auto count = [&](PoolCounters& counters, int64_t amount) {
    counters.Change(small, amount);
    if (!added && change.is_amendment()) counters.Uncount(small, 0 - static_cast<uint64_t>(amount));
  };
  if (IsDriver(block.api)) {
    count(segment, sign);
    count(reserved_bytes, bytes);
    if (added) retrying_ = false;
    if (!direct && block.memory != Memory::kLinear) has_plain_segments = false;
  }
  if (IsInUse(block.role)) {
    count(allocation, sign);
    count(allocated_bytes, bytes);
  }
  const SegmentMap::GapChange gaps = added ? map_.Add(block) : map_.Remove(block);
  inactive_split.Change(small, gaps.count);
  inactive_split_bytes.Change(small, gaps.bytes);
}

}  // namespace vramtrace
