#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/system.h"
#include "recorder/process_files.h"
#include "recorder/spawn.h"

namespace vramtrace::shim {
namespace {

constexpr size_t kStackBytes = size_t{64} << 10;

struct Spawn {
  const char* command;
  char* const* environment;
  int lock;
  char* stack;
  bool failed;
};

void CloseFrom(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const int end = static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1 << 20));
  for (int descriptor = first; descriptor < end; ++descriptor) syscall(SYS_close, descriptor);
}

// This and the next function run in clones that share the program's memory, so they make raw system
// calls that no interposer can intercept.
int BecomeCollector(void* argument) {
  auto& spawn = *static_cast<Spawn*>(argument);
  constexpr int kLock = protocol::kCollectorLockDescriptor;
  syscall(SYS_setsid);
  if (spawn.lock != kLock) syscall(SYS_dup3, spawn.lock, kLock, 0);
  syscall(SYS_fcntl, kLock, F_SETFD, 0);
  CloseFrom(kLock + 1);
  for (int descriptor = 0; descriptor < kLock; ++descriptor) {
    syscall(SYS_close, descriptor);
    syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
  }
  const std::array<const char*, 4> arguments = {spawn.command, "collect", RunPath()};
  syscall(SYS_execve, spawn.command, arguments.data(), spawn.environment);
  spawn.failed = true;
  return 0;
}

// An exec resets a child's exit signal to SIGCHLD. So the collector is started as a grandchild, and
// is orphaned when this child exits.
int StartOrphan(void* argument) {
  auto& spawn = *static_cast<Spawn*>(argument);
  if (clone(BecomeCollector, spawn.stack + kStackBytes, CLONE_VM | CLONE_VFORK | SIGCHLD, &spawn) <
      0) {
    spawn.failed = true;
  }
  return 0;
}

}  // namespace

void PrepareSpawn() {}

Collector SpawnCollector(const char* command, char* const* environment, int lock) {
  Spawn spawn{.command = command,
              .environment = environment,
              .lock = lock,
              .stack = static_cast<char*>(MapZeroed(2 * kStackBytes)),
              .failed = false};
  if (spawn.stack == nullptr) return Collector::kUnavailable;
  // None of the program's handlers may run in a process that shares its memory.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // This child has no exit signal, so only a wait with __WCLONE can see it.
  const pid_t child =
      clone(StartOrphan, spawn.stack + 2 * kStackBytes, CLONE_VM | CLONE_VFORK, &spawn);
  if (child > 0) waitpid(child, nullptr, static_cast<int>(__WCLONE));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  munmap(spawn.stack, 2 * kStackBytes);
  return child > 0 && !spawn.failed ? Collector::kStarted : Collector::kUnavailable;
}

bool AdoptsOrphans() {
  int subreaper = 0;
  return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &subreaper) == 0 && subreaper != 0);
}

}  // namespace vramtrace::shim
