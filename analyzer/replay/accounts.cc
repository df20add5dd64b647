#include "replay/accounts.h"

#include <algorithm>

namespace vramtrace {
namespace {

constexpr uint32_t kRolesInUse = static_cast<uint32_t>(Role::kSegment);
constexpr size_t kMaxFreeingThreads = 16;

bool IsSameRequest(const Block& a, const Block& b) {
  return a.device == b.device && a.site == b.site && a.bytes == b.bytes;
}

uint32_t HolderOf(const Block& block) {
  uint32_t name = 0;
  if (block.role == Role::kDirect) name = block.library;
  if (block.api == Api::kPool) name = block.name;
  return name * kRolesInUse + static_cast<uint32_t>(block.role);
}

// Written out, so that each test of a layer is worked out while compiling.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachTally(Account& account, const Block& block, Visit visit) {
  const auto layer = [&](Layer which) __attribute__((always_inline)) {
    if (block.In(which)) visit(account.tallies[static_cast<size_t>(which)]);
  };
  layer(Layer::kDriver);
  layer(Layer::kFramework);
  layer(Layer::kInUse);
  layer(Layer::kImported);
}

// Moves a block's bytes in or out, and calls `count` with each layer that it is in.
template <bool kIn, typename Count>
[[gnu::always_inline]] inline void Move(Account& account, const Block& block, Count count) {
  const auto move = [&](Tally& tally, uint32_t key) __attribute__((always_inline)) {
    kIn ? tally.Grow(key, block.bytes, block.born_us, block.shape) : tally.Shrink(key, block.bytes);
  };
  const Totals& in_use = account[Layer::kInUse].totals();
  const uint64_t peak_before = in_use.peak_bytes;
  ForEachTally(account, block, [&](Tally& tally) __attribute__((always_inline)) {
    move(tally, block.site);
    count(tally);
  });
  if (IsInUse(block.role)) move(account.holders, HolderOf(block));
  if (block.role == Role::kTensor) account.tensor_bytes += kIn ? block.own_bytes : -block.own_bytes;
  if (block.In(Layer::kDriver)) {
    account.footprint.Disturb();
    if (block.memory == Memory::kStreamOrdered) {
      account.has_stream_ordered = true;
      account.stream_ordered_bytes += kIn ? block.bytes : -block.bytes;
    }
  }
  if (!kIn) return;
  // Until something is in use, the peak is wherever the most is reserved.
  const Totals& reserved = account[Layer::kDriver].totals();
  if (in_use.peak_bytes != peak_before) {
    account.reserved_at_peak = reserved.live_bytes;
    account.stream_ordered_at_peak = account.stream_ordered_bytes;
  }
  if (in_use.peak_bytes == 0) account.reserved_at_peak = reserved.peak_bytes;
}

}  // namespace

std::vector<Holding> Account::HoldingsAtPeak() const {
  std::vector<Holding> holdings;
  for (const LineTotals& holder : holders.Lines()) {
    if (holder.at_peak_bytes == 0) break;
    holdings.push_back({static_cast<Role>(holder.site % kRolesInUse),
                        static_cast<NameId>(holder.site / kRolesInUse), holder.at_peak_bytes});
  }
  return holdings;
}

uint64_t Account::CacheAtPeak() const {
  return reserved_at_peak - std::min(reserved_at_peak, (*this)[Layer::kInUse].totals().peak_bytes);
}

inline Account& Accounts::AccountOf(Device device) {
  auto& [recent, account] = recent_[static_cast<size_t>(device.kind) % recent_.size()];
  if (account == nullptr || recent != device) [[unlikely]] {
    recent = device;
    account = &accounts_[device];
  }
  return *account;
}

void Accounts::PostAdded(const Block& block, const Cause& cause) {
  Account& account = AccountOf(block.device);
  const bool restored = cause.event.action == Action::kFreeFailed;
  Move<true>(account, block, [&](Tally& tally) {
    restored ? tally.UncountFree() : tally.CountAllocation(block.site, block.bytes);
  });
  if (retry_) ForgiveIfRetried(account, block, cause.event.thread);
  Tell(Change::kAdded, block, account, cause);
}

void Accounts::PostRemoved(const Block& block, const Cause& cause) {
  Account& account = AccountOf(block.device);
  Move<false>(account, block, [](Tally& tally) { tally.CountFree(); });
  if (block.In(Layer::kDriver)) {
    SeeThread(cause.event.thread);
    // A thread that has ended is never seen again.
    if (freeing_.size() == kMaxFreeingThreads) freeing_.erase(freeing_.begin());
    freeing_.push_back(cause.event.thread);
  }
  Tell(Change::kRemoved, block, account, cause);
}

void Accounts::PostFailed(const Block& block, const Cause& cause) {
  Account& account = AccountOf(block.device);
  ForEachTally(account, block, [](Tally& tally) { tally.CountFailure(); });
  // A Metal heap that is full is routine: the program goes on to another, or to the device.
  if (IsInUse(block.role) && block.api != Api::kMetalHeap) {
    NoteFailure(account, {block, cause.event.status}, cause.event.thread);
  }
  Tell(Change::kFailed, block, account, cause);
}

void Accounts::NoteFailure(Account& account, const Failure& failure, uint32_t thread) {
  const Block& request = failure.request;
  const bool for_memory = failure.is_for_memory();
  // If the retry fails too, the two are one out-of-memory.
  const bool is_retry =
      retry_ && retry_->thread == thread && IsSameRequest(retry_->request, request);
  retry_.reset();
  if (for_memory && !is_retry && request.memory == Memory::kStreamOrdered &&
      request.role != Role::kDirect) {
    retry_ = {thread, request, account.last_failure, account.last_out_of_memory};
  }
  account.last_failure = failure;
  if (!for_memory) return;
  account.last_out_of_memory = failure;
  if (!is_retry) ++account.out_of_memory;
}

void Accounts::ForgiveIfRetried(Account& account, const Block& block, uint32_t thread) {
  if (!retry_ || retry_->thread != thread) return;
  if (IsSameRequest(retry_->request, block)) {
    account.last_failure = retry_->failure_before;
    account.last_out_of_memory = retry_->out_of_memory_before;
    --account.out_of_memory;
  }
  retry_.reset();
}

void Accounts::Amend(Block& block, const Block& amended, const Cause& cause) {
  Account& account = AccountOf(block.device);
  Move<false>(account, block, [](Tally&) {});
  Tell(Change::kRemoved, block, account, cause);
  block = amended;
  Move<true>(account, block, [](Tally&) {});
  Tell(Change::kAdded, block, account, cause);
}

inline void Accounts::Tell(Change::Kind kind, const Block& block, const Account& account,
                           const Cause& cause) {
  if (observer_ != nullptr) observer_->OnChange({kind, block, account, cause.site, cause.event});
}

void Accounts::ForgetRecentPeaks() {
  for (auto& [device, account] : accounts_) {
    for (Tally& tally : account.tallies) tally.ForgetRecentPeak();
  }
}

void Accounts::NoteArena(const Block& block) {
  std::optional<Block>& largest = accounts_[block.device].largest_arena;
  if (!largest || largest->bytes < block.bytes) largest = block;
}

void Accounts::Sample(const DeviceSample& sample) {
  const auto entry = accounts_.find({sample.device_kind, sample.device_index});
  if (entry == accounts_.end()) return;
  Account& account = entry->second;
  const uint64_t at_peak = account.stream_ordered_at_peak;
  account.footprint.Add(sample,
                        {.reserved = account[Layer::kDriver].totals().live_bytes,
                         .peak = account[Layer::kInUse].totals().peak_bytes,
                         .back_in_pools = at_peak - std::min(at_peak, account.stream_ordered_bytes),
                         .freeing = !freeing_.empty()});
}

}  // namespace vramtrace
