// macOS has no sigtimedwait, and only a handler learns who sent a signal.
#include <sys/select.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#endif

#include <array>
#include <atomic>
#include <cstring>

#include "launch/signals.h"

namespace vramtrace {
namespace {

constexpr int kSignals = 32;

// 1 + the sender of each signal that has been caught and not yet taken.
std::array<std::atomic<pid_t>, kSignals> g_caught;

void Catch(int number, siginfo_t* info, void* /*context*/) {
  g_caught[static_cast<size_t>(number)] = info->si_pid + 1;
}

std::optional<TakenSignal> TakeCaught(const sigset_t& signals) {
  for (int number = 1; number < kSignals; ++number) {
    if (sigismember(&signals, number) != 1) continue;
    if (const pid_t caught = g_caught[static_cast<size_t>(number)].exchange(0)) {
      return TakenSignal{number, caught - 1};
    }
  }
  return std::nullopt;
}

}  // namespace

// The handlers are installed only for the wait. A collector that is forked from the launcher would
// otherwise inherit them, and no signal could end it.
std::optional<TakenSignal> TakeSignal(const sigset_t& signals, std::chrono::milliseconds timeout) {
  if (const std::optional<TakenSignal> earlier = TakeCaught(signals)) return earlier;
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
  const timespec wait{.tv_sec = timeout.count() / 1000,
                      .tv_nsec = timeout.count() % 1000 * 1'000'000};
  pselect(0, nullptr, nullptr, nullptr, &wait, &mask);
  for (int number = 1; number < kSignals; ++number) {
    if (sigismember(&signals, number) == 1) {
      sigaction(number, &before[static_cast<size_t>(number)], nullptr);
    }
  }
  return TakeCaught(signals);
}

void ForwardSignal(const TakenSignal& signal, pid_t process) { kill(process, signal.number); }

// macOS cannot change the kernel's name for a process, but its pkill goes by the arguments, so this
// blanks the first. The others stay: the shim sends no signal receipts on macOS, so only a copy at
// the probe can show that `pkill -f train.py` has reached the program too.
void SetProcessName([[maybe_unused]] const char* name) {
#ifdef __APPLE__
  char* program = **_NSGetArgv();
  std::memset(program, ' ', std::strlen(program));
#endif
}

}  // namespace vramtrace
