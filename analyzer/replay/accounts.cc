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

void Count(Change::Kind kind, Change::Reason reason, const Block& block, Tally& tally,
           Tally::Entry& line) {
  if (kind == Change::kAdded) {
    tally.Grow(line, block.bytes, block.allocated_us, block.shape);
    if (reason == Change::kCall) tally.CountAllocation(line, block.bytes);
    if (reason == Change::kFailedFree) tally.UncountFree();
  } else {
    tally.Shrink(line, block.bytes);
    if (reason == Change::kCall) tally.CountFree();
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
  // Packed, since two words hash much faster than six fields.
  const std::pair key(uint64_t{block.site} << 32 | uint64_t{Holders::NameOf(block)} << 16 |
                          static_cast<uint16_t>(block.device.index),
                      static_cast<uint32_t>(block.device.kind) << 16 |
                          static_cast<uint32_t>(block.role) << 8 |
                          static_cast<uint32_t>(block.api));
  const auto [known, is_new] = counter_ids_.try_emplace(key, counters_.size());
  block.counters = known->second;
  if (!is_new) return;

  Account& account = accounts_[block.device];
  CounterRefs& refs = counters_.emplace_back(CounterRefs{&account});
  for (const Layer layer : kLayers) {
    if (block.In(layer))
      refs.lines[static_cast<size_t>(layer)] = &account[layer].EntryOf(block.site);
  }
  if (!IsInUse(block.role)) return;
  refs.holder = &account.holders.ShareOf(block);
  uint32_t& number = account[Layer::kInUse].EntryOf(block.site).totals.number;
  if (number == 0) number = ++lines_in_use_;
}

void Accounts::Post(Change::Kind kind, Change::Reason reason, const Block& block,
                    const CallSite& call) {
  const bool added = kind == Change::kAdded;
  const auto signed_bytes = [added](uint64_t bytes) { return added ? bytes : -bytes; };
  const CounterRefs& refs = counters_[block.counters];
  Account& account = *refs.account;
  const uint64_t peak_before = account.peak_in_use();

  for (size_t layer = 0; layer < kLayers.size(); ++layer) {
    if (refs.lines[layer] != nullptr)
      Count(kind, reason, block, account.tallies[layer], *refs.lines[layer]);
  }
  if (block.In(Layer::kDriver)) {
    account.footprint.NoteDriverChange();
    if (!added && reason == Change::kCall) is_freeing_ = true;
    if (block.memory == Memory::kStreamOrdered) {
      account.has_stream_ordered = true;
      account.stream_ordered_bytes += signed_bytes(block.bytes);
    }
  }
  if (refs.holder != nullptr) refs.holder->Move(signed_bytes(block.bytes), peak_before);
  if (block.role == Role::kTensor) account.tensor_bytes += signed_bytes(block.requested_bytes);
  if (added && (account.peak_in_use() != peak_before || peak_before == 0)) NotePeak(account);

  if (observer_ == nullptr) return;
  const Tally::Entry* line = refs.lines[static_cast<size_t>(Layer::kInUse)];
  observer_->OnChange({kind, reason, block, account, call.site, call.event,
                       line != nullptr ? &line->totals : nullptr});
}

void Accounts::Add(Block& block, const CallSite& call) {
  FindCounters(block);
  if (retry_) ForgiveIfRetried(*counters_[block.counters].account, block, call.event.thread);
  const bool comes_back = call.event.action == Action::kFreeFailed;
  if (comes_back) ++failed_frees_[IdentityOf(block)];
  Post(Change::kAdded, comes_back ? Change::kFailedFree : Change::kCall, block, call);
}

void Accounts::Fail(const Block& block, const CallSite& call) {
  Account& account = accounts_[block.device];
  for (const Layer layer : kLayers) {
    if (block.In(layer)) account[layer].CountFailure();
  }
  // A Metal heap that is full is routine: the program goes on to another, or to the device.
  if (IsInUse(block.role) && block.api != Api::kMetalHeap) {
    NoteFailure(account, {block, call.event.status}, call.event.thread);
  }
  if (observer_ != nullptr)
    observer_->OnChange({Change::kFailed, Change::kCall, block, account, call.site, call.event});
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

void Accounts::Amend(Block& block, const Block& amended, Change::Reason reason,
                     const CallSite& call) {
  Post(Change::kRemoved, reason, block, call);
  block = amended;
  FindCounters(block);
  Post(Change::kAdded, reason, block, call);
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
