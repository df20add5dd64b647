#include "base/signal_hold.h"

#include <pthread.h>

#include <bit>
#include <csignal>
#include <utility>

namespace vramtrace::shim {

[[gnu::noinline]] void SignalHold::Unblock() {
  sigset_t signals;
  sigemptyset(&signals);
  for (uint64_t left = std::exchange(t_blocked_, 0); left != 0; left &= left - 1) {
    sigaddset(&signals, std::countr_zero(left) + 1);
  }
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace vramtrace::shim
