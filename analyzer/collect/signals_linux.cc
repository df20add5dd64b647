#include "collect/signals.h"

namespace vramtrace {

std::optional<TakenSignal> TakeSignal(const sigset_t& signals, const timespec& timeout) {
  siginfo_t info{};
  const int number = sigtimedwait(&signals, &info, &timeout);
  if (number <= 0) return std::nullopt;
  return TakenSignal{number, info.si_pid, info.si_code == SI_KERNEL};
}

}  // namespace vramtrace
