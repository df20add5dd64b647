#include "recorder/collector_process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/system.h"
#include "protocol/mapped_path.h"
#include "protocol/run_folder.h"
#include "recorder/config.h"
#include "recorder/process_files.h"

namespace vramtrace::shim {
namespace {

using protocol::FormatPath;
using protocol::PathBuffer;

// The collector gets these alone: a preload or a library path could break it.
constexpr std::array kPassedOn = {"TZ", protocol::kMineVariable, protocol::kRingDirVariable};
constexpr size_t kStackBytes = size_t{64} << 10;

PathBuffer g_command;
std::array<PathBuffer, kPassedOn.size()> g_variables;
std::array<char*, kPassedOn.size() + 1> g_environment;

bool TryCommand(const char* folder, size_t length, const char* rest) {
  return FormatPath(g_command, "%.*s/%s", static_cast<int>(length), folder, rest) &&
         access(g_command.data(), X_OK) == 0;
}

bool FindCommand() {
  static PathBuffer shim;
  if (protocol::FindMappedPath(reinterpret_cast<uintptr_t>(&FindCommand), shim) &&
      TryCommand(shim.data(), static_cast<size_t>(std::strrchr(shim.data(), '/') - shim.data()),
                 "../bin/vramtrace")) {
    return true;
  }
  for (const char* path = protocol::Setting("PATH"); path != nullptr && *path != '\0';) {
    const size_t length = std::strcspn(path, ":");
    if (*path == '/' && TryCommand(path, length, "vramtrace")) return true;
    path += length + (path[length] == ':' ? 1 : 0);
  }
  return false;
}

struct Spawn {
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

// These two share the program's memory, so they make raw system calls that no one can intercept.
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
  const std::array<const char*, 4> arguments = {g_command.data(), "collect", config().run.data()};
  syscall(SYS_execve, g_command.data(), arguments.data(), g_environment.data());
  spawn.failed = true;
  return 0;
}

// Exec would give the collector an exit signal, so it starts as a grandchild and is orphaned.
int StartAndAbandon(void* argument) {
  auto& spawn = *static_cast<Spawn*>(argument);
  if (clone(BecomeCollector, spawn.stack + kStackBytes, CLONE_VM | CLONE_VFORK | SIGCHLD, &spawn) <
      0) {
    spawn.failed = true;
  }
  return 0;
}

bool Start(int lock) {
  Spawn spawn{
      .lock = lock, .stack = static_cast<char*>(MapZeroed(2 * kStackBytes)), .failed = false};
  if (spawn.stack == nullptr) return false;
  // None of the program's handlers may run in a process that shares its memory.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // With no exit signal, only a wait for __WCLONE children can see it.
  const pid_t child =
      clone(StartAndAbandon, spawn.stack + 2 * kStackBytes, CLONE_VM | CLONE_VFORK, &spawn);
  if (child > 0) waitpid(child, nullptr, static_cast<int>(__WCLONE));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  munmap(spawn.stack, 2 * kStackBytes);
  return child > 0 && !spawn.failed;
}

}  // namespace

void PrepareCollector() {
  if (g_command[0] != '\0') return;  // Inherited through fork.
  if (!FindCommand()) g_command[0] = '\0';
  size_t count = 0;
  for (const char* name : kPassedOn) {
    const char* value = protocol::Setting(name);
    if (value != nullptr && FormatPath(g_variables[count], "%s=%s", name, value)) {
      g_environment[count] = g_variables[count].data();
      ++count;
    }
  }
}

Collector EnsureCollector() {
  const int lock = open(RingFolderPath(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return Collector::kUnavailable;
  Collector result = Collector::kAlreadyRunning;
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
    result = g_command[0] != '\0' && Start(lock) ? Collector::kStarted : Collector::kUnavailable;
  }
  close(lock);
  return result;
}

bool AdoptsOrphans() {
  int subreaper = 0;
  return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &subreaper) == 0 && subreaper != 0);
}

}  // namespace vramtrace::shim
