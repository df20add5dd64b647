// A signal does not say whether it was sent to one process or to its group. A second member of the
// group, which nobody has a reason to signal by itself, can tell.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "collect/signals.h"

namespace vramtrace {

class SignalWitness {
 public:
  // Forks, so it must come before any thread. The signals in question must be blocked.
  SignalWitness();
  ~SignalWitness();
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;

  // Whether it has had the same signal, or gets it in time. It then forgets it. If there is no
  // witness, the answer is no.
  bool HasHad(const TakenSignal& signal, std::chrono::milliseconds patience) const;

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace vramtrace
