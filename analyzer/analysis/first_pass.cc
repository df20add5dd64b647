#include "analysis/first_pass.h"

namespace vramtrace {
namespace {

// A snapshot scans the ledger's tables. This bound keeps a pass linear however often it fails.
constexpr uint64_t kSlotsScannedPerChange = 16;

bool IsOfLastFailure(const OomSnapshot& snapshot, const Account& account) {
  return account.last_out_of_memory && snapshot.number == account.out_of_memory &&
         snapshot.request_us == account.last_out_of_memory->request.allocated_us;
}

}  // namespace

// It runs for every change, so all that it calls is inlined.
[[gnu::flatten]] void FirstPassObserver::OnChange(const Change& change) {
  ++changes_;
  const Block& block = change.block;
  if (change.kind == Change::kFailed) return TakeSnapshot(change);
  if (change.is_allocation()) loops_.Advance(change.event.time_us);
  const StackHistory* stack = histories_.Add(change);
  if (stack != nullptr && change.is_allocation() && block.role != Role::kDirect &&
      block.device.is_gpu())
    recent_.Add(*stack, change);

  for (auto& [device, peak] : reserved_peaks_) {
    if (device == block.device) return peak.Add(change, loops_.now());
  }
  if (block.role == Role::kSegment)
    reserved_peaks_.emplace_back(block.device, ReservedPeak()).second.Add(change, loops_.now());
}

void FirstPassObserver::OnMark(const Mark& mark) {
  ++marks_;
  loops_.AddMark(mark);
}

[[gnu::noinline]] void FirstPassObserver::TakeSnapshot(const Change& failure) {
  const Account& account = failure.account;
  const Device device = failure.block.device;
  OomSnapshot snapshot{
      account.out_of_memory, failure.event.time_us, account.footprint.latest(), {}};
  if (!IsInUse(failure.block.role) || !IsOfLastFailure(snapshot, account) ||
      LastOutOfMemory(device, account) != nullptr)
    return;

  loops_.Fail(failure.event);
  Span& last = last_attempts_[device];
  if (last.last >= loops_.settled()) snapshot.attempt_before = last;
  snapshot.attempt = last = {std::max(last.last, loops_.settled()), loops_.now()};

  if (slots_scanned_ > kSlotsScannedPerChange * changes_) return;
  slots_scanned_ += ledger_.ForEachBlock([&](const Block& block) {
    if (block.device == device) snapshot.blocks.push_back(block);
  });
  snapshot.rest_of_step = recent_.RestOfStep(failure.block, snapshot.blocks, histories_, loops_);
  slots_scanned_ += recent_.size();
  snapshots_[device] = std::move(snapshot);
}

const ReservedPeak* FirstPassObserver::FindReservedPeak(Device device) const {
  for (const auto& [known, peak] : reserved_peaks_) {
    if (known == device) return &peak;
  }
  return nullptr;
}

const OomSnapshot* FirstPassObserver::LastOutOfMemory(Device device, const Account& at_end) const {
  const auto snapshot = snapshots_.find(device);
  return snapshot != snapshots_.end() && IsOfLastFailure(snapshot->second, at_end)
             ? &snapshot->second
             : nullptr;
}

}  // namespace vramtrace
