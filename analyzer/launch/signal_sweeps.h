// Decides which of the launcher's signals to pass on to the program.
//
// A sender may signal the launcher alone, its process group, or each process that it can find, one
// after another. The copies that reach different processes close together are one sweep, and the
// program must get one signal for each. Two copies that reach the same process are two sweeps.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "launch/signals.h"

namespace vramtrace {

class SignalSweeps {
 public:
  using Clock = std::chrono::steady_clock;

  enum Receiver : unsigned { kLauncher = 1, kWitness = 2, kProgram = 4 };

  // Long enough for a sender that takes 200 ms to go from each of the three to the next.
  static constexpr std::chrono::milliseconds kLongestGap{450};

  void Add(const TakenSignal& signal, Receiver receiver, Clock::time_point now);

  // Ends the sweeps that are over by then, and returns the signals that the program has not had, in
  // order. The witness speaks for the program only if they `share_group`.
  std::vector<TakenSignal> TakeDue(Clock::time_point now, bool share_group);

  // When the next signal of the launcher's may be due.
  std::optional<Clock::time_point> next_due() const;

 private:
  struct Sweep {
    TakenSignal signal;
    unsigned receivers;
    Clock::time_point last_copy;
  };

  std::vector<Sweep> sweeps_;  // Oldest first.
};

}  // namespace vramtrace
