#include <sys/prctl.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>

#include "launch/signals.h"

namespace vramtrace {

std::optional<TakenSignal> TakeSignal(const sigset_t& signals, std::chrono::milliseconds timeout) {
  const timespec wait{.tv_sec = timeout.count() / 1000,
                      .tv_nsec = timeout.count() % 1000 * 1'000'000};
  siginfo_t info{};
  const int number = sigtimedwait(&signals, &info, &wait);
  if (number <= 0) return std::nullopt;
  if (info.si_code == SI_QUEUE) return TakenSignal{number, info.si_pid, info.si_value};
  return TakenSignal{number, info.si_pid};
}

void ForwardSignal(const TakenSignal& signal, pid_t process) {
  signal.value ? sigqueue(process, signal.number, *signal.value) : kill(process, signal.number);
}

// The arguments are erased too, which hides the process from `pkill -f` and pidof.
void SetProcessName(const char* name) {
  prctl(PR_SET_NAME, name);
  std::ifstream file("/proc/self/cmdline");
  const std::string arguments(std::istreambuf_iterator<char>(file), {});
  // If the launcher was started through ld.so, the arguments do not begin at this pointer.
  if (std::strcmp(arguments.c_str(), program_invocation_name) == 0) {
    std::memset(program_invocation_name, 0, arguments.size());
  }
}

}  // namespace vramtrace
