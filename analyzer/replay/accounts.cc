#include "replay/accounts.h"

#include <algorithm>

namespace vramtrace {
namespace {

constexpr size_t kMaxFreeingThreads = 16;

bool IsSameRequest(const Block& a, const Block& b) {
  return a.device == b.device && a.site == b.site && a.bytes == b.bytes;
}

// Until something is in use, the peak is wherever the most is reserved.
void NotePeak(Account& account) {
  const Totals& reserved = account[Layer::kDriver].totals();
  if (account.peak_in_use() == 0) {
    account.reserved_at_peak = reserved.peak_bytes;
  } else {
    account.reserved_at_peak = reserved.live_bytes;
    account.stream_ordered_at_peak = account.stream_ordered_bytes;
  }
}

}  // namespace

void Accounts::SwitchTo(uint32_t thread) {
  std::erase(others_freeing_, thread);
  if (is_freeing_) {
    // A thread that has ended is never seen again, so the oldest must make room.
    if (others_freeing_.size() == kMaxFreeingThreads)
      others_freeing_.erase(others_freeing_.begin());
    others_freeing_.push_back(thread_);
  }
  thread_ = thread;
}

void Accounts::FindCounters(Block& block) {
  // All that the counters depend on, in one word, which is quick to hash.
  const uint64_t key = uint64_t{block.site} << 32 | uint64_t{Holders::NameOf(block)} << 16 |
                       static_cast<uint64_t>(block.device.index + 1) << 7 |
                       static_cast<uint64_t>(block.device.kind) << 4 |
                       static_cast<uint64_t>(block.role) << 1 | (IsDriver(block.api) ? 1 : 0);
  static_assert(Device::kMaxIndex < 511 && static_cast<int>(Device::kUnknownKind) < 8 &&
                static_cast<int>(Role::kAsleep) < 8);
  if (block.site >= last_counter_ids_.size())
    last_counter_ids_.resize(block.site + 1, {UINT64_MAX, 0});
  auto& last = last_counter_ids_[block.site];
  if (last.first != key) {
    const auto [known, is_new] = counter_ids_.try_emplace(key, counters_.size());
    if (is_new) AddCounters(block);
    last = *known;
  }
  block.counters = last.second;
}

void Accounts::AddCounters(const Block& block) {
  Account& account = accounts_[block.device];
  counter_examples_.push_back(block);
  CounterRefs& refs = counters_.emplace_back(CounterRefs{&account});
  for (const Layer layer : kLayers) {
    if (block.In(layer))
      refs.lines.emplace_back(&account[layer], &account[layer].EntryOf(block.site));
  }
  if (!IsInUse(block.role)) return;
  refs.holder = &account.holders.ShareOf(block);
  refs.line_in_use = &account[Layer::kInUse].EntryOf(block.site).totals;
}

template <Change::Kind kKind>
void Accounts::Post(Change::Reason reason, const Block& block, const CallSite& call) {
  constexpr bool kIsAdded = kKind == Change::kAdded;
  const auto signed_bytes = [](uint64_t bytes) { return kIsAdded ? bytes : -bytes; };
  const CounterRefs& refs = counters_[block.counters];
  Account& account = *refs.account;
  const uint64_t peak_before = account.peak_in_use();

  for (const auto& [tally, line] : refs.lines) {
    if constexpr (kIsAdded) {
      tally->Grow(*line, block.bytes, block.allocated_us, block.shape);
      if (reason == Change::kCall) tally->CountAllocation(*line, block.bytes);
      if (reason == Change::kFailedFree) tally->UncountFree();
    } else {
      tally->Shrink(*line, block.bytes);
      if (reason == Change::kCall) tally->CountFree();
    }
  }
  if (block.In(Layer::kDriver)) {
    account.footprint.NoteDriverChange();
    if (!kIsAdded && reason == Change::kCall) is_freeing_ = true;
    if (block.memory == Memory::kStreamOrdered) {
      account.has_stream_ordered = true;
      account.stream_ordered_bytes += signed_bytes(block.bytes);
    }
  }
  if (refs.holder != nullptr) refs.holder->Move(signed_bytes(block.bytes), peak_before);
  if (block.is_tensor()) account.tensor_bytes += signed_bytes(block.requested_bytes);
  if (kIsAdded && (account.peak_in_use() != peak_before || peak_before == 0)) NotePeak(account);

  if (observer_ != nullptr)
    observer_->OnChange({kKind, reason, block, account, call.site, call.event, refs.line_in_use});
}

void Accounts::Add(Block& block, const CallSite& call) {
  FindCounters(block);
  if (has_failed_) NoteSuccess(*counters_[block.counters].account, block, call.event.thread);
  const bool comes_back = call.event.action == Action::kFreeFailed;
  if (comes_back) {
    ++failed_frees_[IdentityOf(block)];
  } else {
    block.serial = ++last_serial_;
  }
  Post<Change::kAdded>(comes_back ? Change::kFailedFree : Change::kCall, block, call);
}

void Accounts::Remove(const Block& block, const CallSite& call) {
  Post<Change::kRemoved>(Change::kCall, block, call);
}

void Accounts::Fail(const Block& block, const CallSite& call) {
  Account& account = accounts_[block.device];
  for (const Layer layer : kLayers) {
    if (block.In(layer)) account[layer].CountFailure();
  }
  if (block.role == Role::kSegment) {
    has_failed_ = true;
    refused_threads_.insert(call.event.thread);
  }
  // A Metal heap that is full is routine: the program goes on to another, or to the device.
  if (IsInUse(block.role) && block.api != Api::kMetalHeap) {
    Failure failure{block, call.event.status, call.event.thread,
                    account[Layer::kInUse].totals().live_bytes};
    failure.request.serial = last_serial_;
    failure.is_over_limit = refused_threads_.erase(failure.thread) == 0 && block.api == Api::kPool;
    NoteFailure(account, failure);
  }
  if (observer_ != nullptr)
    observer_->OnChange({Change::kFailed, Change::kCall, block, account, call.site, call.event});
}

void Accounts::NoteFailure(Account& account, const Failure& failure) {
  has_failed_ = true;
  const uint32_t thread = failure.thread;
  const Block& request = failure.request;
  const bool for_memory = failure.is_for_memory();
  // If the retry fails too, the two are one out-of-memory.
  const bool is_retry =
      retry_ && retry_->thread == thread && IsSameRequest(retry_->request, request);
  retry_.reset();
  if (for_memory && !is_retry && request.memory == Memory::kStreamOrdered &&
      request.role != Role::kDirect) {
    retry_ = {thread,
              request,
              account.last_failure,
              account.last_out_of_memory,
              account.has_succeeded_since,
              account.has_retried_since};
  }
  account.last_failure = failure;
  if (!for_memory) return;
  if (!is_retry && account.last_out_of_memory &&
      account.out_of_memory <= Account::kMostEarlierFailures)
    account.earlier_out_of_memory.push_back(*account.last_out_of_memory);
  account.last_out_of_memory = failure;
  account.has_succeeded_since = account.has_retried_since = false;
  if (!is_retry) ++account.out_of_memory;
}

[[gnu::noinline]] void Accounts::NoteSuccess(Account& account, const Block& block,
                                             uint32_t thread) {
  if (IsInUse(block.role) && !refused_threads_.empty()) refused_threads_.erase(thread);
  if (retry_) ForgiveIfRetried(account, block, thread);
  // Libraries try for a feature, and do without it if the call is refused.
  const std::optional<Failure>& error = account.last_failure;
  if (error && !error->is_for_memory() && error->thread == thread &&
      error->request.site == block.site)
    account.last_failure.reset();

  const std::optional<Failure>& last = account.last_out_of_memory;
  if (!last || last->request.site != block.site || last->request.python_stack != block.python_stack)
    return;
  account.has_succeeded_since = true;
  if (last->thread == thread) account.has_retried_since = true;
}

void Accounts::ForgiveIfRetried(Account& account, const Block& block, uint32_t thread) {
  if (!retry_ || retry_->thread != thread) return;
  if (IsSameRequest(retry_->request, block)) {
    account.last_failure = retry_->failure_before;
    account.last_out_of_memory = retry_->out_of_memory_before;
    account.has_succeeded_since = retry_->had_succeeded;
    account.has_retried_since = retry_->had_retried;
    --account.out_of_memory;
    if (account.out_of_memory > 0 && account.earlier_out_of_memory.size() == account.out_of_memory)
      account.earlier_out_of_memory.pop_back();
  }
  retry_.reset();
}

void Accounts::Amend(Block& block, const Block& amended, Change::Reason reason,
                     const CallSite& call) {
  Post<Change::kRemoved>(reason, block, call);
  block = amended;
  FindCounters(block);
  Post<Change::kAdded>(reason, block, call);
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
                         .freeing = is_freeing_ || !others_freeing_.empty()});
}

}  // namespace vramtrace
