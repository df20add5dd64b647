#include "analysis/out_of_memory.h"

#include <algorithm>

#include "replay/segment_map.h"

namespace vramtrace {
namespace {

// PyTorch asks the driver for up to this much more than it needs, and drivers keep some back.
constexpr uint64_t kLeeway = 32 << 20;

uint64_t Less(uint64_t a, uint64_t b) { return a - std::min(a, b); }

OutOfMemory::Cause CauseOf(const OutOfMemory& at) {
  const uint64_t wanted = at.request.bytes;
  if (at.capacity && wanted > *at.capacity) return OutOfMemory::kHugeRequest;
  if (at.cached_bytes >= wanted && at.largest_gap.value_or(0) < wanted)
    return OutOfMemory::kFragmentation;
  if (!at.capacity) return OutOfMemory::kLiveBlocks;
  const uint64_t ours = at.in_use_bytes + at.cached_bytes + at.unexplained_bytes.value_or(0);
  const uint64_t others = at.others_bytes.value_or(0);
  const uint64_t room_if_alone = Less(*at.capacity, ours);
  const uint64_t room = Less(room_if_alone, others);
  if (room >= wanted + kLeeway) return OutOfMemory::kLimit;
  // Other processes or the cache are the cause only if they hold a fair share of the device.
  const auto is_large = [&at](uint64_t bytes) { return bytes >= *at.capacity / 10; };
  if (room_if_alone >= wanted && is_large(others)) return OutOfMemory::kOtherProcesses;
  const bool fits_if_packed = room + at.cached_bytes >= wanted;
  return fits_if_packed && is_large(at.cached_bytes) ? OutOfMemory::kFragmentation
                                                     : OutOfMemory::kLiveBlocks;
}

// From the last sample before the failure, or else the run's fullest.
void AddDriversFigures(OutOfMemory& at) {
  const Footprint& footprint = at.snapshot.account->footprint;
  const std::optional<DeviceSample> sample =
      at.snapshot.sample ? at.snapshot.sample : footprint.fullest();
  if (!sample || sample->capacity_bytes == 0) return;
  at.capacity = sample->capacity_bytes;
  at.others_bytes = Less(sample->used_bytes, sample->process_bytes);
  if (sample->reach >= SampleReach::kProcess)
    at.unexplained_bytes = footprint.remainder().value_or(Footprint::Remainder{}).bytes;
}

}  // namespace

OutOfMemory ExplainOutOfMemory(Snapshot snapshot) {
  const Account& account = *snapshot.account;
  OutOfMemory at{std::move(snapshot), account.last_out_of_memory.value_or(Failure{}).request,
                 account.out_of_memory};
  const std::vector<Block>& blocks = at.snapshot.blocks;
  at.holders = at.snapshot.Sum(Layer::kInUse, GroupBy::kLine);
  at.in_use_bytes = at.snapshot.Total(Layer::kInUse).bytes;
  at.cached_bytes = Less(at.snapshot.Total(Layer::kDriver).bytes, at.in_use_bytes);
  const auto lacks_address = [](const Block& block) {
    return block.role == Role::kSegment && !IsSegmentWithAddress(block);
  };
  if (std::none_of(blocks.begin(), blocks.end(), lacks_address))
    at.largest_gap = SegmentMap(blocks).LargestGap();
  AddDriversFigures(at);
  at.cause = CauseOf(at);
  at.blames_request = at.cause == OutOfMemory::kHugeRequest || at.request.bytes > at.in_use_bytes;
  return at;
}

std::vector<OutOfMemory> FindOutOfMemory(const Analysis& analysis, const ProcessAnalysis& process) {
  std::vector<OutOfMemory> found;
  for (Snapshot& snapshot : TakeSnapshots(analysis, process, {Moment::kOutOfMemory}))
    found.push_back(ExplainOutOfMemory(std::move(snapshot)));
  return found;
}

}  // namespace vramtrace
