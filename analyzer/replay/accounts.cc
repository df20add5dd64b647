#include "replay/accounts.h"

#include <algorithm>
#include <utility>

namespace vramtrace {
namespace {

constexpr size_t kMaxFreeingThreads = 16;

bool IsSameRequest(const Block& a, const Block& b) {
  return a.device == b.device && a.site == b.site && a.bytes == b.bytes;
}

Movement MovementOf(bool added, const LineTotals& line, const Cause& cause) {
  return {.time_us = cause.event.time_us,
          .stacks = uint64_t{cause.event.python_stack} << 32 | cause.event.native_stack,
          .site = cause.site,
          .block_site = line.site,
          .line_number = line.number,
          .added = added,
          .bytes_before = line.live_bytes,
          .blocks_before = line.live_blocks};
}

// Until something is in use, the peak is wherever the most is reserved.
void NotePeak(Account& account) {
  const Totals& reserved = account[Layer::kDriver].totals();
  if (account.tallies.in_use().totals().peak_bytes == 0) {
    account.reserved_at_peak = reserved.peak_bytes;
  } else {
    account.reserved_at_peak = reserved.live_bytes;
    account.stream_ordered_at_peak = account.stream_ordered_bytes;
  }
}

}  // namespace

std::vector<Holding> Account::HoldingsAtPeak() const {
  return holders.AtPeak(tallies.in_use().totals().peak_bytes);
}

uint64_t Account::CacheAtPeak() const {
  return reserved_at_peak - std::min(reserved_at_peak, (*this)[Layer::kInUse].totals().peak_bytes);
}

[[gnu::noinline]] void Accounts::SwitchTo(uint32_t thread) {
  std::erase(others_freeing_, thread);
  if (is_freeing_) {
    // A thread that has ended is never seen again.
    if (others_freeing_.size() == kMaxFreeingThreads)
      others_freeing_.erase(others_freeing_.begin());
    others_freeing_.push_back(thread_);
  }
  thread_ = thread;
}

void Accounts::set_observer(LedgerObserver* observer) {
  observer_ = observer;
  next_movement_ = observer != nullptr && observer->takes_movements() ? movements_.data() : nullptr;
}

void Accounts::Prepare(Account& account, LayerSet layers) {
  if (!account.tallies.PrepareFor(layers)) return;
  for (Book& book : books_) {
    if (book.account == &account) FindOtherLines(book);
  }
}

void Accounts::FindOtherLines(Book& book) {
  size_t count = 0;
  book.account->tallies.ForEachOther(book.layers, [&](Tally& tally) {
    book.other_lines.at(count++) = {&tally, &tally.EntryOf(book.site)};
  });
}

[[gnu::noinline]] void Accounts::OpenBook(Block& block) {
  const auto layers = static_cast<uint8_t>(block.layers());
  const auto [known, is_new] =
      book_ids_.try_emplace({block.site, Holders::NameOf(block), block.device.index,
                             block.device.kind, block.role, layers},
                            books_.size());
  block.book = known->second;
  if (!is_new) return;
  Account& account = accounts_[block.device];
  Prepare(account, layers);
  Book book{.account = &account, .site = block.site, .layers = layers};
  if (IsInUse(block.role)) {
    book.line = &account.tallies.in_use().EntryOf(block.site);
    book.holder = &account.holders.ShareOf(block);
    if (book.line->totals.number == 0) book.line->totals.number = ++lines_in_use_;
  }
  FindOtherLines(book);
  books_.push_back(book);
}

// Moves a block's bytes in or out, calls `count` with each tally and line that it is in, and tells
// the observer.
template <Change::Kind kKind, typename Count>
void Accounts::Post(const Block& block, const Cause& cause, const Count& count) {
  constexpr bool kIn = kKind == Change::kAdded;
  const auto with_sign = [](uint64_t bytes) { return kIn ? bytes : -bytes; };
  const uint64_t bytes = block.bytes;
  const auto move = [&](Tally& tally, Tally::Entry& line) {
    kIn ? tally.Grow(line, bytes, block.born_us, block.shape) : tally.Shrink(line, bytes);
    count(tally, line);
  };
  const Book& book = books_[block.book];
  Account& account = *book.account;
  if (const auto& [first, second] = book.other_lines; first.tally != nullptr) [[unlikely]] {
    move(*first.tally, *first.line);
    if (second.tally != nullptr) move(*second.tally, *second.line);
  }
  if ((book.layers & BitOf(Layer::kDriver)) != 0) {
    account.footprint.Disturb();
    if (block.memory == Memory::kStreamOrdered) [[unlikely]] {
      account.has_stream_ordered = true;
      account.stream_ordered_bytes += with_sign(bytes);
    }
  }
  Tally& in_use = account.tallies.in_use();
  const uint64_t peak_before = in_use.totals().peak_bytes;
  Movement* movement = nullptr;
  if (Tally::Entry* const line = book.line) [[likely]] {
    movement = next_movement_;
    if (movement != nullptr) [[likely]]
      *movement = MovementOf(kIn, line->totals, cause);
    book.holder->Move(with_sign(bytes), peak_before);
    move(in_use, *line);
    if (block.role == Role::kTensor) account.tensor_bytes += with_sign(block.own_bytes);
  }
  if (kIn && (in_use.totals().peak_bytes != peak_before || peak_before == 0)) [[unlikely]] {
    NotePeak(account);
  }
  if (movement == nullptr) [[unlikely]]
    return Tell(kKind, block, account, cause);
  next_movement_ = movement + 1;
  if (next_movement_ == movements_.data() + movements_.size()) [[unlikely]]
    Flush();
}

void Accounts::Add(const Block& block, const Cause& cause) {
  if (retry_) [[unlikely]]
    ForgiveIfRetried(*books_[block.book].account, block, cause.event.thread);
  Post<Change::kAdded>(block, cause, [&block](Tally& tally, Tally::Entry& line) {
    tally.CountAllocation(line, block.bytes);
  });
}

void Accounts::Admit(Block& block, const Cause& cause) {
  OpenBook(block);
  if (cause.event.action != Action::kFreeFailed) return Add(block, cause);
  ForgiveIfRetried(*books_[block.book].account, block, cause.event.thread);
  Post<Change::kAdded>(block, cause, [](Tally& tally, Tally::Entry&) { tally.UncountFree(); });
}

void Accounts::Remove(const Block& block, const Cause& cause) {
  if ((books_[block.book].layers & BitOf(Layer::kDriver)) != 0) is_freeing_ = true;
  Post<Change::kRemoved>(block, cause, [](Tally& tally, Tally::Entry&) { tally.CountFree(); });
}

void Accounts::Fail(const Block& block, const Cause& cause) {
  Account& account = accounts_[block.device];
  Prepare(account, block.layers());
  account.tallies.ForEachOther(block.layers(), [](Tally& tally) { tally.CountFailure(); });
  if (IsInUse(block.role)) account.tallies.in_use().CountFailure();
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

[[gnu::noinline]] void Accounts::ForgiveIfRetried(Account& account, const Block& block,
                                                  uint32_t thread) {
  if (!retry_ || retry_->thread != thread) return;
  if (IsSameRequest(retry_->request, block)) {
    account.last_failure = retry_->failure_before;
    account.last_out_of_memory = retry_->out_of_memory_before;
    --account.out_of_memory;
  }
  retry_.reset();
}

void Accounts::Amend(Block& block, const Block& amended, const Cause& cause) {
  const auto count_nothing = [](Tally&, Tally::Entry&) {};
  Post<Change::kRemoved>(block, cause, count_nothing);
  block = amended;
  OpenBook(block);
  Post<Change::kAdded>(block, cause, count_nothing);
}

[[gnu::noinline]] void Accounts::Tell(Change::Kind kind, const Block& block, const Account& account,
                                      Cause cause) {
  Flush();
  if (observer_ != nullptr) observer_->OnChange({kind, block, account, cause.site, cause.event});
}

void Accounts::Flush() {
  if (next_movement_ == nullptr || next_movement_ == movements_.data()) return;
  observer_->OnMovements({movements_.data(), std::exchange(next_movement_, movements_.data())});
}

void Accounts::ForgetRecentPeaks() {
  for (auto& [device, account] : accounts_) account.tallies.ForgetRecentPeaks();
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
