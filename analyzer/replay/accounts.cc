#include "replay/accounts.h"

#include <algorithm>
#include <utility>

namespace vramtrace {
namespace {

constexpr size_t kMaxFreeingThreads = 16;

bool IsSameRequest(const Block& a, const Block& b) {
  return a.device == b.device && a.site == b.site && a.bytes == b.bytes;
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
  wants_changes_ = observer != nullptr && !observer->takes_movements();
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
  book.has_side_sums = count != 0 || book.is_stream_ordered;
}

[[gnu::noinline]] void Accounts::OpenBook(Block& block) {
  const auto layers = static_cast<uint8_t>(block.layers());
  const bool is_stream_ordered = block.In(Layer::kDriver) && block.memory == Memory::kStreamOrdered;
  const auto [known, is_new] =
      book_ids_.try_emplace({block.site, Holders::NameOf(block), block.device.index,
                             block.device.kind, block.role, layers, is_stream_ordered},
                            books_.size());
  block.book = known->second;
  if (!is_new) return;
  Account& account = accounts_[block.device];
  Prepare(account, layers);
  Book book{.account = &account,
            .site = block.site,
            .layers = layers,
            .is_tensor = block.role == Role::kTensor,
            .is_stream_ordered = is_stream_ordered};
  if (IsInUse(block.role)) {
    book.line = &account.tallies.in_use().EntryOf(block.site);
    book.holder = &account.holders.ShareOf(block);
    if (book.line->totals.number == 0) book.line->totals.number = ++lines_in_use_;
  }
  FindOtherLines(book);
  books_.push_back(book);
}

template <Accounts::Count kCount>
void Accounts::Enter(Tally& tally, Tally::Entry& line, const Block& block) {
  const uint64_t bytes = block.bytes;
  IsComing(kCount) ? tally.Grow(line, bytes, block.born_us, block.shape)
                   : tally.Shrink(line, bytes);
  if (kCount == Count::kAllocation) tally.CountAllocation(line, bytes);
  if (kCount == Count::kFree) tally.CountFree();
  if (kCount == Count::kFreeTakenBack) tally.UncountFree();
}

// In all but what is in use.
template <Accounts::Count kCount>
void Accounts::EnterOnTheSide(const Book& book, const Block& block) {
  Account& account = *book.account;
  if ((book.layers & BitOf(Layer::kDriver)) != 0) {
    account.footprint.Disturb();
    if (kCount == Count::kFree) is_freeing_ = true;
  }
  if (!book.has_side_sums) [[likely]]
    return;
  for (const auto& [tally, line] : book.other_lines) {
    if (tally != nullptr) Enter<kCount>(*tally, *line, block);
  }
  if (!book.is_stream_ordered) return;
  account.has_stream_ordered = true;
  account.stream_ordered_bytes += IsComing(kCount) ? block.bytes : -block.bytes;
}

template <Accounts::Count kCount>
void Accounts::EnterInUse(const Book& book, const Block& block, const Mover& mover,
                          uint64_t time_us, Movement& movement) {
  constexpr bool kIn = IsComing(kCount);
  Account& account = *book.account;
  Tally& in_use = account.tallies.in_use();
  Tally::Entry& line = *book.line;
  const LineTotals& before = line.totals;
  movement.mover = mover;
  movement.block_site = before.site;
  movement.line_number = before.number;
  movement.time_us = time_us;
  movement.bytes_before = before.live_bytes;
  movement.blocks_before = before.live_blocks;
  const uint64_t peak_before = in_use.totals().peak_bytes;
  book.holder->Move(kIn ? block.bytes : -block.bytes, peak_before);
  if (book.is_tensor) account.tensor_bytes += kIn ? block.own_bytes : -block.own_bytes;
  Enter<kCount>(in_use, line, block);
  if (kIn && (in_use.totals().peak_bytes != peak_before || peak_before == 0)) [[unlikely]]
    NotePeak(account);
}

template <Accounts::Count kCount>
void Accounts::Post(const Block& block, const Cause& cause) {
  constexpr bool kIn = IsComing(kCount);
  const Event& event = cause.event;
  const Book& book = books_[block.book];
  EnterOnTheSide<kCount>(book, block);
  if (book.line != nullptr) {
    if (waiting_ == movements_.size()) Flush();
    EnterInUse<kCount>(book, block, Mover::Of(event, cause.site, kIn), event.time_us,
                       movements_[waiting_]);
    if (!wants_changes_) return static_cast<void>(++waiting_);
  } else if (kIn && book.account->tallies.in_use().totals().peak_bytes == 0) {
    NotePeak(*book.account);
  }
  Tell(kIn ? Change::kAdded : Change::kRemoved, ReasonOf(kCount), block, *book.account, cause);
}

Accounts::Run::Run(Accounts& accounts) : accounts_(accounts) {
  if (accounts.waiting_ == accounts.movements_.size()) accounts.Flush();
  next_ = &accounts.movements_[accounts.waiting_];
}

size_t Accounts::Run::room() const { return accounts_.movements_.size() - accounts_.waiting_; }

template <Accounts::Count kCount>
void Accounts::Run::Post(const Block& block, const Mover& mover, uint64_t time_us) {
  const Book& book = accounts_.books_[block.book];
  accounts_.SeeSameThread();
  accounts_.EnterOnTheSide<kCount>(book, block);
  EnterInUse<kCount>(book, block, mover, time_us, *next_++);
}

void Accounts::Run::Add(const Block& block, const Mover& mover) {
  Post<Count::kAllocation>(block, mover, block.born_us);
}

void Accounts::Run::Remove(const Block& block, const Mover& mover, uint64_t time_us) {
  Post<Count::kFree>(block, mover, time_us);
}

size_t Accounts::Run::End() {
  const auto waiting = static_cast<size_t>(next_ - accounts_.movements_.data());
  return waiting - std::exchange(accounts_.waiting_, waiting);
}

void Accounts::Add(const Block& block, const Cause& cause) {
  if (retry_) [[unlikely]]
    ForgiveIfRetried(*books_[block.book].account, block, cause.event.thread);
  Post<Count::kAllocation>(block, cause);
}

void Accounts::Admit(Block& block, const Cause& cause) {
  OpenBook(block);
  if (cause.event.action != Action::kFreeFailed) return Add(block, cause);
  ForgiveIfRetried(*books_[block.book].account, block, cause.event.thread);
  ++failed_frees_[KeyOfFreed(block)];
  Post<Count::kFreeTakenBack>(block, cause);
}

void Accounts::Remove(const Block& block, const Cause& cause) { Post<Count::kFree>(block, cause); }

void Accounts::Fail(const Block& block, const Cause& cause) {
  Account& account = accounts_[block.device];
  Prepare(account, block.layers());
  account.tallies.ForEachOther(block.layers(), [](Tally& tally) { tally.CountFailure(); });
  if (IsInUse(block.role)) account.tallies.in_use().CountFailure();
  // A Metal heap that is full is routine: the program goes on to another, or to the device.
  if (IsInUse(block.role) && block.api != Api::kMetalHeap) {
    NoteFailure(account, {block, cause.event.status}, cause.event.thread);
  }
  Tell(Change::kFailed, Change::kCall, block, account, cause);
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
  Post<Count::kGoing>(block, cause);
  block = amended;
  OpenBook(block);
  Post<Count::kComing>(block, cause);
}

[[gnu::noinline]] void Accounts::Tell(Change::Kind kind, Change::Reason reason, const Block& block,
                                      const Account& account, Cause cause) {
  Flush();
  if (observer_ != nullptr)
    observer_->OnChange({kind, block, account, cause.site, cause.event, reason});
}

[[gnu::noinline]] void Accounts::Flush() {
  const size_t count = std::exchange(waiting_, 0);
  if (count != 0 && observer_ != nullptr) observer_->OnMovements({movements_.data(), count});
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
