// macOS has no sigtimedwait, and only a handler learns who sent a signal.
#include <fcntl.h>
#include <sys/select.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "collect/signals.h"

namespace vramtrace {
namespace {

constexpr int kSignals = 32;

// 1 + the sender of each signal that has been caught and not yet taken.
std::array<std::atomic<pid_t>, kSignals> g_caught;

void Catch(int number, siginfo_t* info, void* /*context*/) {
  g_caught[static_cast<size_t>(number)] = info->si_pid + 1;
}

// The kernel does not mark a key's signal. It names the terminal's own program as the sender.
bool IsFromTerminal(int number, pid_t sender) {
  if (number != SIGINT && number != SIGQUIT && number != SIGHUP) return false;
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (terminal < 0) return false;
  const bool in_foreground = tcgetpgrp(terminal) == getpgrp();
  close(terminal);
  return in_foreground && (sender == 0 || getsid(sender) != getsid(0));
}

std::optional<TakenSignal> TakeCaught() {
  for (int number = 1; number < kSignals; ++number) {
    if (const pid_t caught = g_caught[static_cast<size_t>(number)].exchange(0)) {
      return TakenSignal{number, caught - 1, IsFromTerminal(number, caught - 1)};
    }
  }
  return std::nullopt;
}

}  // namespace

// The handlers go again afterwards, or a collector that is forked from us could not be ended.
std::optional<TakenSignal> TakeSignal(const sigset_t& signals, const timespec& timeout) {
  if (const std::optional<TakenSignal> earlier = TakeCaught()) return earlier;
  struct sigaction catching{};
  catching.sa_sigaction = Catch;
  catching.sa_flags = SA_SIGINFO;
  std::array<struct sigaction, kSignals> before{};
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  for (int number = 1; number < kSignals; ++number) {
    if (sigismember(&signals, number) != 1) continue;
    sigaction(number, &catching, &before[static_cast<size_t>(number)]);
    sigdelset(&mask, number);
  }
  pselect(0, nullptr, nullptr, nullptr, &timeout, &mask);
  for (int number = 1; number < kSignals; ++number) {
    if (sigismember(&signals, number) == 1) {
      sigaction(number, &before[static_cast<size_t>(number)], nullptr);
    }
  }
  return TakeCaught();
}

}  // namespace vramtrace
