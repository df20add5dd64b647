// Decides which of the signals that the launcher receives must be forwarded to the program.
//
// A sender may signal the launcher alone, its process group, or each process that it can find, one
// after another. Copies of a signal that reach different processes close together count as one
// *send*, and the program must get exactly one signal for each send. Two copies that reach the same
// process are two sends. So a signal is forwarded only after a wait, and only if no copy of it has
// been seen at the program or at the GroupSignalProbe.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "launch/signals.h"

namespace vramtrace {

class SignalDeduplicator {
 public:
  using Clock = std::chrono::steady_clock;

  enum Receiver : unsigned { kLauncher = 1, kProbe = 2, kProgram = 4 };

  // The longest time between two copies of one send. It allows for a sender that takes 200 ms from
  // each of the three receivers to the next.
  static constexpr std::chrono::milliseconds kMaxGap{450};

  // Notes that a copy of the signal has reached `receiver`.
  void Add(const TakenSignal& signal, Receiver receiver, Clock::time_point now);

  // Forgets the sends that are over by `now`, and returns those of their signals that must be
  // forwarded, in order. A copy at the probe proves that the program had one only if the two
  // `share_group`.
  std::vector<TakenSignal> TakeDue(Clock::time_point now, bool share_group);

  // When TakeDue may next return a signal. Empty if none is waiting.
  std::optional<Clock::time_point> next_due() const;

 private:
  struct Send {
    TakenSignal signal;
    unsigned receivers;  // A bit for each Receiver that has had a copy.
    Clock::time_point last_copy;
  };

  std::vector<Send> sends_;  // Oldest first.
};

}  // namespace vramtrace
