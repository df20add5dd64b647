#include "analysis/first_pass.h"

namespace vramtrace {
namespace {

// A snapshot scans the ledger's tables. This bound keeps a pass linear however often it fails.
constexpr uint64_t kSlotsScannedPerChange = 16;

bool IsOfLastFailure(const OomSnapshot& snapshot, const Account& account) {
  return account.last_out_of_memory && snapshot.number == account.out_of_memory &&
         snapshot.request_us == account.last_out_of_memory->request.allocated_us;
}

[[gnu::noinline]] PeakNotes& AddDevice(std::vector<PeakNotes>& all, Device device) {
  all.resize(all.size() + 1);
  all.back().device = device;
  return all.back();
}

}  // namespace

// It runs for every change, so all that it calls is inlined.
[[gnu::flatten]] void FirstPassObserver::OnChange(const Change& change) {
  ++changes_;
  const Block& block = change.block;
  PeakNotes& peaks = PeaksOf(block.device);
  peaks.last_change_us = std::max(peaks.last_change_us, change.event.time_us);
  peaks.timeline.Add(change);
  if (change.kind == Change::kFailed) return TakeSnapshot(change, peaks);
  if (change.is_allocation()) loops_.Advance(change.event.time_us);
  const StackHistory* stack = histories_.Add(change);
  if (stack != nullptr && change.is_allocation() && block.role != Role::kDirect &&
      block.device.is_gpu())
    recent_.Add(*stack, change);

  NotePeaks(change, peaks);
}

PeakNotes& FirstPassObserver::PeaksOf(Device device) {
  for (PeakNotes& peaks : peaks_) {
    if (peaks.device == device) return peaks;
  }
  return AddDevice(peaks_, device);
}

void FirstPassObserver::NotePeaks(const Change& change, PeakNotes& peaks) {
  const Block& block = change.block;
  const Totals& in_use = change.account[Layer::kInUse].totals();
  const uint64_t now = loops_.now();
  if (block.role == Role::kSegment && !peaks.reserved) peaks.reserved.emplace();
  if (peaks.reserved)
    peaks.reserved->Add(
        change, {change.account[Layer::kDriver].totals().live_bytes, in_use.live_bytes}, now);
  peaks.in_use.Add(change, {in_use.live_bytes, 0}, now);
  for (OomSnapshot& failure : peaks.failures) {
    if (failure.uncopied) failure.uncopied->Add(change);
  }
  if (change.line == nullptr) return;

  peaks.trend.Add(peaks.last_change_us, block.site, change.line->live_bytes);
  if (!ledger_.has_passes()) {
    peaks.most_before_passes = in_use.peak_bytes;
    if (change.kind == Change::kRemoved) peaks.window.Skip(now);
  } else if (change.is_allocation()) {
    peaks.window.Allocate(ledger_, block.device, in_use.allocations - in_use.frees,
                          peaks.in_use.serial());
  } else if (change.is_call()) {
    peaks.window.Free(block, now, peaks.in_use.serial());
  }
}

void FirstPassObserver::OnWalk(const Event& event, const Block* kept) {
  if (kept == nullptr) {
    for (auto& [stack, found] : std::exchange(this_walk_, {})) {
      StackKeepers& best = keepers_[stack];
      if (found.in_use.bytes() >= best.in_use.bytes()) best.in_use = std::move(found.in_use);
      if (found.garbage.bytes() >= best.garbage.bytes()) best.garbage = std::move(found.garbage);
    }
    return;
  }
  const Keeping keeping = kept->labels.keeping;
  if (const StackHistory* stack = histories_.Find(*kept)) {
    StackKeepers& found = this_walk_[stack->number];
    (IsGarbage(keeping.path, catalog_) ? found.garbage : found.in_use)
        .Add(*kept, keeping, event.object);
  }
  for (OomSnapshot& failure : PeaksOf(kept->device).failures) {
    if (kept->serial <= failure.attempt.last) failure.kept.try_emplace(kept->serial, keeping);
  }
}

const StackKeepers* FirstPassObserver::FindKeepers(const StackHistory& stack) const {
  const auto found = keepers_.find(stack.number);
  return found != keepers_.end() ? &found->second : nullptr;
}

void FirstPassObserver::OnMark(const Mark& mark) {
  ++marks_;
  loops_.AddMark(mark);
  std::vector<uint64_t> changes;
  changes.reserve(peaks_.size());
  for (const PeakNotes& peaks : peaks_) changes.push_back(peaks.timeline.changes());
  sampled_marks_.Add(mark, changes);
}

[[gnu::noinline]] void FirstPassObserver::TakeSnapshot(const Change& failure, PeakNotes& peaks) {
  const Account& account = failure.account;
  const Device device = failure.block.device;
  OomSnapshot snapshot{
      account.out_of_memory, failure.event.time_us, account.footprint.latest(), {}};
  if (!IsInUse(failure.block.role) || !IsOfLastFailure(snapshot, account) ||
      LastOutOfMemory(device, account) != nullptr)
    return;

  loops_.Fail(failure.event);
  Span& last = peaks.last_attempt;
  if (last.last >= loops_.settled()) snapshot.attempt_before = last;
  snapshot.attempt = last = {std::max(last.last, loops_.settled()), loops_.now()};

  if (slots_scanned_ > kSlotsScannedPerChange * changes_) {
    snapshot.uncopied.emplace().Set(loops_.now(), snapshot.request_us);
  } else {
    slots_scanned_ += ledger_.ForEachBlock([&](const Block& block) {
      if (block.device == device) snapshot.blocks.push_back(block);
    });
    snapshot.rest_of_step = recent_.RestOfStep(failure.block, snapshot.blocks, histories_, loops_);
    if (ledger_.has_passes()) snapshot.lives = peaks.window.Latest(ledger_, device);
    slots_scanned_ += recent_.size() + peaks.window.size();
  }
  const bool may_be_retried = failure.block.memory == Memory::kStreamOrdered;
  std::erase_if(peaks.failures, [&](const OomSnapshot& earlier) {
    return !may_be_retried || earlier.number + 1 != snapshot.number;
  });
  peaks.failures.push_back(std::move(snapshot));
}

const PeakNotes* FirstPassObserver::FindPeaks(Device device) const {
  const auto found = std::find_if(peaks_.begin(), peaks_.end(), [device](const PeakNotes& peaks) {
    return peaks.device == device;
  });
  return found != peaks_.end() ? &*found : nullptr;
}

const OomSnapshot* FirstPassObserver::LastOutOfMemory(Device device, const Account& at_end) const {
  const PeakNotes* peaks = FindPeaks(device);
  if (peaks == nullptr) return nullptr;
  for (const OomSnapshot& snapshot : peaks->failures) {
    if (IsOfLastFailure(snapshot, at_end)) return &snapshot;
  }
  return nullptr;
}

}  // namespace vramtrace
