#include "launch/signal_deduplicator.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {
namespace {

// How long a send is remembered if it has reached the probe and not the launcher. Nobody signals
// the probe alone, so its sender is taken to be still working through the processes of a large job.
constexpr std::chrono::seconds kMaxSendTime(10);

// The `timeout` command signals its child, and at once the whole group. Without the launcher, the
// kernel would merge the two. So two copies from one sender within this time count as one.
constexpr std::chrono::milliseconds kMergingTime(30);

// Real-time signals begin here. They are queued, and the kernel never merges them.
constexpr int kFirstQueuedSignal = 32;

}  // namespace

void SignalDeduplicator::Add(const TakenSignal& signal, Receiver receiver, Clock::time_point now) {
  if (receiver == kLauncher) {
    std::erase_if(sends_, [&](const Send& pending) {
      return Discards(signal.number, pending.signal.number);
    });
  }
  // This copy joins the oldest send that it can be part of. One that has already reached the probe
  // or the program is preferred.
  const auto fit = [&](const Send& pending) {
    const bool is_open =
        now - pending.last_copy <= kMaxGap ||
        ((pending.receivers & kLauncher) == 0 && pending.signal.sender == signal.sender);
    const bool fits =
        is_open && pending.signal.number == signal.number && (pending.receivers & receiver) == 0;
    return std::tuple(fits, pending.receivers != kLauncher);
  };
  const auto best = std::max_element(sends_.begin(), sends_.end(),
                                     [&](const Send& a, const Send& b) { return fit(a) < fit(b); });
  if (best == sends_.end() || !std::get<0>(fit(*best))) {
    return sends_.push_back({signal, receiver, now});
  }
  const Send before = *best;
  best->receivers |= receiver;
  best->last_copy = now;
  if (receiver == kLauncher || before.receivers == kProgram) best->signal = signal;
  if (before.receivers != kLauncher) return;
  std::erase_if(sends_, [&](const Send& twin) {
    return twin.receivers == kLauncher && signal.number < kFirstQueuedSignal &&
           twin.signal.number == signal.number && twin.signal.sender == before.signal.sender &&
           std::chrono::abs(twin.last_copy - before.last_copy) <= kMergingTime;
  });
}

std::vector<TakenSignal> SignalDeduplicator::TakeDue(Clock::time_point now, bool share_group) {
  const unsigned proof = share_group ? kProgram | kProbe : kProgram;
  std::vector<TakenSignal> due;
  std::erase_if(sends_, [&](const Send& pending) {
    const bool reached_launcher = (pending.receivers & kLauncher) != 0;
    const bool is_on_its_way = !reached_launcher && (pending.receivers & kProbe) != 0;
    if (now - pending.last_copy < (is_on_its_way ? kMaxSendTime : kMaxGap)) return false;
    if (reached_launcher && (pending.receivers & proof) == 0) due.push_back(pending.signal);
    return true;
  });
  return due;
}

std::optional<SignalDeduplicator::Clock::time_point> SignalDeduplicator::next_due() const {
  std::optional<Clock::time_point> next;
  for (const Send& pending : sends_) {
    if ((pending.receivers & kLauncher) == 0) continue;
    next = std::min(next.value_or(Clock::time_point::max()), pending.last_copy + kMaxGap);
  }
  return next;
}

}  // namespace vramtrace
