#include "analysis/first_pass.h"

namespace vramtrace {
namespace {

// A snapshot scans the ledger's tables. This bound keeps a pass linear however often it fails.
constexpr uint64_t kSlotsScannedPerChange = 4;

bool IsOfLastFailure(const OomSnapshot& snapshot, const Account& account) {
  return account.last_out_of_memory && snapshot.number == account.out_of_memory &&
         snapshot.request_us == account.last_out_of_memory->request.allocated_us;
}

}  // namespace

// It runs for every change, so all that it calls is inlined.
[[gnu::flatten]] void FirstPassObserver::OnChange(const Change& change) {
  ++changes_;
  if (change.line != nullptr) loops_.Add(UsageDelta::Of(change));
  if (change.kind == Change::kFailed) TakeSnapshot(change);
}

void FirstPassObserver::TakeSnapshot(const Change& failure) {
  const Account& account = failure.account;
  const Device device = failure.block.device;
  OomSnapshot snapshot{
      account.out_of_memory, failure.event.time_us, account.footprint.latest(), {}};
  if (!IsOfLastFailure(snapshot, account) || LastOutOfMemory(device, account) != nullptr ||
      slots_scanned_ > kSlotsScannedPerChange * changes_)
    return;
  slots_scanned_ += ledger_.ForEachBlock([&](const Block& block) {
    if (block.device == device) snapshot.blocks.push_back(block);
  });
  snapshots_[device] = std::move(snapshot);
}

const OomSnapshot* FirstPassObserver::LastOutOfMemory(Device device, const Account& at_end) const {
  const auto snapshot = snapshots_.find(device);
  return snapshot != snapshots_.end() && IsOfLastFailure(snapshot->second, at_end)
             ? &snapshot->second
             : nullptr;
}

}  // namespace vramtrace
