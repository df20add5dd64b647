#include "keepers/child.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/system.h"

namespace vramtrace::shim::keepers {
namespace {

struct Task {
  void (*work)(void*);
  void* argument;
  uint64_t time_us;
  ChildEnd end;
};

// The kernel's own struct. The child makes raw system calls, which no interposer can intercept.
struct KernelAction {
  void (*handler)(int);
  uint64_t flags;
  void (*restorer)(int);
  uint64_t mask;
};

void Leave(int /*signal*/) { syscall(SYS_exit, 0); }

int RunTask(void* argument) {
  constexpr uint64_t kHasRestorer = 0x04000000;
  auto& task = *static_cast<Task*>(argument);
  const KernelAction action{Leave, kHasRestorer, Leave, ~uint64_t{0}};
  uint64_t handled = 0;
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGALRM}) {
    if (syscall(SYS_rt_sigaction, number, &action, nullptr, sizeof(handled)) != 0) return 0;
    handled |= uint64_t{1} << (number - 1);
  }
  const itimerval timer{{},
                        {static_cast<time_t>(task.time_us / 1'000'000),
                         static_cast<suseconds_t>(task.time_us % 1'000'000)}};
  if (syscall(SYS_setitimer, ITIMER_REAL, &timer, nullptr) != 0) return 0;
  task.end = ChildEnd::kFaulted;
  syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &handled, nullptr, sizeof(handled));
  task.work(task.argument);
  task.end = ChildEnd::kFinished;
  return 0;
}

// -1 if the kernel does not say.
int64_t CountFilters(const char* status_file) {
  constexpr std::string_view kKey = "Seccomp_filters:";
  std::array<char, 4096> text{};
  const int file = open(status_file, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  const size_t at = is_read ? std::string_view(text.data()).find(kKey) : std::string_view::npos;
  return at == std::string_view::npos ? -1 : std::strtoll(&text[at + kKey.size()], nullptr, 10);
}

}  // namespace

ChildEnd RunInChild(void (*work)(void*), void* argument, std::span<std::byte> stack,
                    uint64_t deadline_us) {
  const uint64_t now = Microseconds(CLOCK_MONOTONIC);
  if (now >= deadline_us) return ChildEnd::kTimedOut;
  Task task{work, argument, deadline_us - now, ChildEnd::kRefused};
  const uint64_t all = ~uint64_t{0};
  uint64_t before = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
  const pid_t child = clone(RunTask, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &task);
  if (child > 0) syscall(SYS_wait4, child, nullptr, __WCLONE, nullptr);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof(all));
  const bool is_late = Microseconds(CLOCK_MONOTONIC) >= deadline_us;
  return task.end == ChildEnd::kFaulted && is_late ? ChildEnd::kTimedOut : task.end;
}

bool HasOwnSandbox() {
  if (prctl(PR_GET_SECCOMP) <= 0) return false;
  std::array<char, 32> parent{};
  std::snprintf(parent.data(), parent.size(), "/proc/%d/status", getppid());
  const int64_t inherited = CountFilters(parent.data());
  return inherited >= 0 && CountFilters("/proc/thread-self/status") != inherited;
}

}  // namespace vramtrace::shim::keepers
