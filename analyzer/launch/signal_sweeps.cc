#include "launch/signal_sweeps.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {
namespace {

// Nobody has a reason to signal the witness alone, so its sender is taken to be still on the way to
// the launcher, through all the processes of a large job.
constexpr std::chrono::seconds kLongestSweep(10);

// `timeout` signals its child and at once the group. The kernel would merge those two.
constexpr std::chrono::milliseconds kMergingTime(30);

// Those below it merge while they are pending.
constexpr int kFirstQueuedSignal = 32;

}  // namespace

void SignalSweeps::Add(const TakenSignal& signal, Receiver receiver, Clock::time_point now) {
  if (receiver == kLauncher) {
    std::erase_if(sweeps_,
                  [&](const Sweep& sweep) { return Discards(signal.number, sweep.signal.number); });
  }
  // Of the sweeps that this copy can be part of, the oldest that has come furthest.
  const auto fit = [&](const Sweep& sweep) {
    const bool is_open =
        now - sweep.last_copy <= kLongestGap ||
        ((sweep.receivers & kLauncher) == 0 && sweep.signal.sender == signal.sender);
    const bool fits =
        is_open && sweep.signal.number == signal.number && (sweep.receivers & receiver) == 0;
    return std::tuple(fits, sweep.receivers != kLauncher);
  };
  const auto best =
      std::max_element(sweeps_.begin(), sweeps_.end(),
                       [&](const Sweep& a, const Sweep& b) { return fit(a) < fit(b); });
  if (best == sweeps_.end() || !std::get<0>(fit(*best))) {
    return sweeps_.push_back({signal, receiver, now});
  }
  const Sweep before = *best;
  best->receivers |= receiver;
  best->last_copy = now;
  if (receiver == kLauncher || before.receivers == kProgram) best->signal = signal;
  if (before.receivers != kLauncher) return;
  std::erase_if(sweeps_, [&](const Sweep& twin) {
    return twin.receivers == kLauncher && signal.number < kFirstQueuedSignal &&
           twin.signal.number == signal.number && twin.signal.sender == before.signal.sender &&
           std::chrono::abs(twin.last_copy - before.last_copy) <= kMergingTime;
  });
}

std::vector<TakenSignal> SignalSweeps::TakeDue(Clock::time_point now, bool share_group) {
  const unsigned proof = share_group ? kProgram | kWitness : kProgram;
  std::vector<TakenSignal> due;
  std::erase_if(sweeps_, [&](const Sweep& sweep) {
    const bool has_ours = (sweep.receivers & kLauncher) != 0;
    const bool is_on_its_way = !has_ours && (sweep.receivers & kWitness) != 0;
    if (now - sweep.last_copy < (is_on_its_way ? kLongestSweep : kLongestGap)) return false;
    if (has_ours && (sweep.receivers & proof) == 0) due.push_back(sweep.signal);
    return true;
  });
  return due;
}

std::optional<SignalSweeps::Clock::time_point> SignalSweeps::next_due() const {
  std::optional<Clock::time_point> next;
  for (const Sweep& sweep : sweeps_) {
    if ((sweep.receivers & kLauncher) == 0) continue;
    next = std::min(next.value_or(Clock::time_point::max()), sweep.last_copy + kLongestGap);
  }
  return next;
}

}  // namespace vramtrace
