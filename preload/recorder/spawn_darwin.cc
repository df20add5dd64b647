// Starts the collector on macOS, where every child sends SIGCHLD when it exits. A shell puts the
// collector in the background and exits at once, so the program can get one SIGCHLD, for a child
// that has already been reaped.
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "recorder/process_files.h"
#include "recorder/spawn.h"

namespace vramtrace::shim {
namespace {

posix_spawn_file_actions_t g_files = nullptr;
posix_spawnattr_t g_attributes = nullptr;
bool g_prepared = false;

bool Prepare() {
  constexpr int kLock = protocol::kCollectorLockDescriptor;
  if (posix_spawn_file_actions_init(&g_files) != 0) return false;
  for (int stream = 0; stream < kLock; ++stream) {
    if (posix_spawn_file_actions_addopen(&g_files, stream, "/dev/null", O_RDWR, 0) != 0) {
      return false;
    }
  }
  // These actions are made before the lock's descriptor exists, so the child opens and locks the
  // folder itself.
  return posix_spawn_file_actions_addopen(&g_files, kLock, RingFolder().path.data(),
                                          O_RDONLY | O_EXLOCK | O_NONBLOCK, 0) == 0 &&
         posix_spawnattr_init(&g_attributes) == 0 &&
         posix_spawnattr_setflags(&g_attributes,
                                  POSIX_SPAWN_CLOEXEC_DEFAULT | POSIX_SPAWN_SETSID) == 0;
}

}  // namespace

void PrepareSpawn() { g_prepared = Prepare(); }

Collector SpawnCollector(const char* command, char* const* environment, int lock) {
  if (!g_prepared) return Collector::kUnavailable;
  const std::array<const char*, 6> arguments = {"/bin/sh", "-c", R"("$0" collect "$1" &)", command,
                                                RunPath()};
  // If SIGCHLD is blocked while its child is reaped, the kernel withdraws it.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  flock(lock, LOCK_UN);
  pid_t shell = 0;
  const int error = posix_spawn(&shell, arguments[0], &g_files, &g_attributes,
                                const_cast<char* const*>(arguments.data()), environment);
  if (error == 0) waitpid(shell, nullptr, 0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error == EWOULDBLOCK) return Collector::kAlreadyRunning;
  return error == 0 ? Collector::kStarted : Collector::kUnavailable;
}

bool AdoptsOrphans() { return false; }

}  // namespace vramtrace::shim
