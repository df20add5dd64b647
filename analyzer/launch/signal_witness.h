// A signal does not say whether it was sent to one process or to its group. A second member of the
// group, which nobody has a reason to signal by itself, can tell.
#pragma once

#include <sys/types.h>

#include <vector>

#include "launch/signals.h"

namespace vramtrace {

class SignalWitness {
 public:
  // Forks, so it must come before any thread. The `signals` must be blocked.
  explicit SignalWitness(const sigset_t& signals);
  ~SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  // Those that it has had since the last call. None if there is no witness.
  std::vector<TakenSignal> TakeSignals() const;

 private:
  bool Read(TakenSignal& signal) const;

  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace vramtrace
