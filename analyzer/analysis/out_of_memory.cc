#include "analysis/out_of_memory.h"

#include <algorithm>

#include "analysis/leaks.h"
#include "analysis/loop_chooser.h"
#include "replay/segment_map.h"

namespace vramtrace {
namespace {

// PyTorch asks the driver for up to this much more than it needs, and drivers keep some back.
constexpr uint64_t kLeeway = 32 << 20;

uint64_t Less(uint64_t a, uint64_t b) { return a - std::min(a, b); }

// Whether the work would have fitted in `room`, had the free bytes been in one piece. With no
// earlier step to go by, it would if it had much room to go on in.
bool FitsIfPacked(const OutOfMemory& at, uint64_t room) {
  if (at.step_bytes) return *at.step_bytes <= room;
  const uint64_t so_far = at.in_use_bytes + at.request.bytes;
  return so_far + std::min(at.attempt_bytes.value_or(0) / 4, room / 5) <= room;
}

// If the driver refused before a sample had settled, the context may be what took the rest.
uint64_t LeewayOf(const OutOfMemory& at, uint64_t capacity) {
  constexpr uint64_t kLargestContext = uint64_t{1} << 30;
  const Account& account = *at.snapshot.account;
  const bool is_known = account.footprint.remainder().value_or(Footprint::Remainder{}).exact;
  if (is_known || account[Layer::kDriver].totals().failed == 0) return kLeeway;
  return std::max(kLeeway, std::min(kLargestContext, capacity / 4));
}

OutOfMemory::Cause CauseOf(const OutOfMemory& at) {
  const uint64_t wanted = at.request.bytes;
  if (at.capacity && wanted > *at.capacity) return OutOfMemory::kHugeRequest;

  const uint64_t reserved = at.in_use_bytes + at.cached_bytes;
  const uint64_t others = at.others_bytes.value_or(0);
  const uint64_t free_if_alone =
      Less(at.capacity.value_or(0), reserved + at.unexplained_bytes.value_or(0));
  const uint64_t free = Less(free_if_alone, others);
  const bool fits = FitsIfPacked(at, at.is_over_limit ? reserved : reserved + free);
  // An allocator that has a large enough gap and does not use it keeps it for someone else.
  const bool is_lent = at.request.role != Role::kDirect && at.request.api != Api::kPool &&
                       (at.largest_gap >= wanted || 2 * (at.cache.bytes[Cache::kGraphPools] +
                                                         at.cache.bytes[Cache::kOtherStreams]) >
                                                        at.cached_bytes);
  const OutOfMemory::Cause in_cache =
      is_lent ? OutOfMemory::kOtherPool : OutOfMemory::kFragmentation;
  if (at.cached_bytes >= wanted && fits && (is_lent || at.largest_gap.value_or(0) < wanted))
    return in_cache;
  const bool has_own_limit =
      at.is_over_limit && !Frameworks()[at.request.framework].limit_setting.empty();
  if (!at.capacity) return has_own_limit ? OutOfMemory::kLimit : OutOfMemory::kLiveBlocks;
  if (at.is_over_limit && at.cached_bytes + free >= wanted + kLeeway && free >= *at.capacity / 10)
    return OutOfMemory::kLimit;
  if (free >= wanted + LeewayOf(at, *at.capacity)) return OutOfMemory::kLimit;

  // Other processes or the cache are the cause only if they hold a fair share of the device.
  const auto is_large = [&at](uint64_t bytes) { return bytes >= *at.capacity / 10; };
  if (free_if_alone >= wanted && is_large(others)) return OutOfMemory::kOtherProcesses;
  return fits && is_large(at.cached_bytes) && !at.is_over_limit ? in_cache
                                                                : OutOfMemory::kLiveBlocks;
}

uint64_t BytesFrom(const std::vector<Block>& blocks, Span serials) {
  uint64_t bytes = 0;
  for (const Block& block : blocks) {
    if (IsInUse(block.role) && block.serial > serials.first && block.serial <= serials.last)
      bytes += block.bytes;
  }
  return bytes;
}

// A loop with no optimizer, backward pass or mark completes its work with each turn.
void AddAttempts(OutOfMemory& at) {
  const FirstPassObserver& first_pass = *at.snapshot.process->first_pass;
  const OomSnapshot* kept = first_pass.LastOutOfMemory(at.snapshot.device, *at.snapshot.account);
  if (kept == nullptr) return;
  if (kept->rest_of_step) at.step_bytes = at.in_use_bytes + at.request.bytes + *kept->rest_of_step;
  at.earlier_attempt_bytes =
      kept->attempt_before.first == 0 ? 0 : BytesFrom(at.snapshot.blocks, kept->attempt_before);

  Span attempt = kept->attempt;
  const LoopChooser loops(first_pass.loops());
  const Loop* loop = loops.main();
  if (loop != nullptr && !IsExplicit(*loop) && loop->turns.CountAt(attempt.last) > 0)
    attempt.first =
        std::max(attempt.first, loop->turns.StartOf(loop->turns.CountAt(attempt.last)) - 1);
  if (attempt.first > 0) at.attempt_bytes = BytesFrom(at.snapshot.blocks, attempt);
}

void AddKeepers(OutOfMemory& at) {
  KeeperTally tally;
  for (const Block& block : at.snapshot.blocks) tally.Add(block, block.labels.keeping);
  at.keepers = FindKeepers(tally, at.replay());
  std::copy_if(at.keepers.begin(), at.keepers.end(), std::back_inserter(at.suspicious_keepers),
               [&](const Keeper& keeper) {
                 const auto path = at.replay().catalog().KeeperPath(keeper.path);
                 const bool is_in_forward =
                     !path.empty() && path.front().second->kind == StepKind::kLocal &&
                     path.front().second->scope == "forward" && keeper.kept.blocks == 1;
                 const bool is_this_pass = (keeper.how == Keeper::kGraph || is_in_forward) &&
                                           keeper.kept.bytes - keeper.kept.model_bytes <=
                                               at.attempt_bytes.value_or(UINT64_MAX);
                 return !is_this_pass && keeper.how != Keeper::kNative &&
                        keeper.kept.bytes - keeper.kept.model_bytes > at.in_use_bytes / 10;
               });
}

void AddBulkUpdate(OutOfMemory& at) {
  if (!at.request.labels.is_bulk_update) return;
  at.bulk_update_bytes = at.request.bytes;
  for (const Block& block : at.snapshot.blocks) {
    if (IsInUse(block.role) && block.python_stack == at.request.python_stack)
      at.bulk_update_bytes += block.bytes;
  }
}

// From the last sample before the failure, or else the run's fullest.
void AddDriversFigures(OutOfMemory& at) {
  const Footprint& footprint = at.snapshot.account->footprint;
  const std::optional<DeviceSample> sample =
      at.snapshot.sample ? at.snapshot.sample : footprint.fullest();
  if (!sample || sample->capacity_bytes == 0) return;
  at.capacity = sample->capacity_bytes;
  for (const DeviceFacts& facts : at.replay().catalog().devices()) {
    if (Device{facts.kind, facts.index} == at.snapshot.device)
      at.driver_reserve_bytes = Less(facts.total_bytes, sample->capacity_bytes);
  }
  at.others_bytes = Less(sample->used_bytes, sample->process_bytes);
  if (sample->reach >= SampleReach::kProcess)
    at.unexplained_bytes = footprint.remainder().value_or(Footprint::Remainder{}).bytes;
}

// A gap that is too small is not the cause if the next steps would need ever more.
bool IsFilledByLeak(const OutOfMemory& at) {
  const std::vector<Leak> leaks = FindLeaks(*at.snapshot.process, UserCode()).lines;
  return std::any_of(leaks.begin(), leaks.end(), [&at](const Leak& leak) {
    return leak.kind == LeakKind::kGrowing && leak.device == at.snapshot.device &&
           leak.bytes >= at.in_use_bytes / 4;
  });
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
  if (std::none_of(blocks.begin(), blocks.end(), IsMappedSegment))
    at.largest_gap = SegmentMap(blocks).LargestGap();
  at.cache = SplitCache(blocks, at.request.stream);
  at.has_recovered = at.snapshot.process->HasRecovered(account);
  at.is_over_limit = account.last_out_of_memory.value_or(Failure{}).is_over_limit;
  AddAttempts(at);
  AddKeepers(at);
  AddBulkUpdate(at);
  AddDriversFigures(at);
  at.cause = CauseOf(at);
  at.is_growing = at.cause == OutOfMemory::kFragmentation && IsFilledByLeak(at);
  const bool is_pool_filled =
      at.cause == OutOfMemory::kLimit && at.is_over_limit && IsFilledByLeak(at);
  if (at.is_growing || is_pool_filled) at.cause = OutOfMemory::kLiveBlocks;
  at.contents = FindContents(blocks, at.request.labels, *at.snapshot.process);
  if (!at.has_recovered &&
      (at.cause == OutOfMemory::kLiveBlocks || at.cause == OutOfMemory::kLimit))
    at.savings = FindSavings(*at.snapshot.process, at.snapshot.device);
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
