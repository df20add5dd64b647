// The hooks of exit, exec and posix_spawn on macOS. They mark a deliberate end of the process, and
// keep the shim out of children that dyld would kill for it. libc and the system calls are separate
// images there, so _Exit, execvp, posix_spawnp and the like all reach these few hooks.
#include <alloca.h>
#include <mach/machine.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "host/mac_executable.h"
#include "loader/interpose.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using Strings = char* const*;

#ifdef __aarch64__
constexpr uint32_t kCpu = CPU_TYPE_ARM64;
#else
constexpr uint32_t kCpu = CPU_TYPE_X86_64;
#endif

bool Accepts(const char* path) {
  const KeepErrno keep_errno;
  return protocol::AcceptsShim(path, kCpu);
}

template <typename Start>
int WithEnvironmentFor(const char* path, Strings environment, Start start) {
  const size_t name_length = std::strlen(protocol::kInsertVariable);
  const char* inserted = nullptr;
  size_t count = 0;
  for (; environment != nullptr && environment[count] != nullptr; ++count) {
    if (std::strncmp(environment[count], protocol::kInsertVariable, name_length) == 0 &&
        environment[count][name_length] == '=') {
      inserted = environment[count];
    }
  }
  if (inserted == nullptr || Accepts(path)) return start(environment);

  auto* others = static_cast<char*>(alloca(std::strlen(inserted) + 1));
  char* list = others + name_length + 1;
  std::memcpy(others, inserted, name_length + 1);
  protocol::RemoveShim(inserted + name_length + 1, list);
  auto** changed = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  char** end = changed;
  for (size_t i = 0; i < count; ++i) {
    if (environment[i] != inserted) *end++ = environment[i];
  }
  if (*list != '\0') *end++ = others;
  *end = nullptr;
  return start(changed);
}

__attribute__((noreturn)) void Exit(int status) {
  NoteExitStatus(status);
  MarkExit();
  _exit(status);
}

// exit is hooked for its status, which an atexit handler is not given.
__attribute__((noreturn)) void ExitWithHandlers(int status) {
  NoteExitStatus(status);
  exit(status);
}

int Execute(const char* path, Strings arguments, Strings environment) {
  MarkExec(true);
  const int result = WithEnvironmentFor(
      path, environment, [&](Strings chosen) { return execve(path, arguments, chosen); });
  MarkExec(false);
  return result;
}

int Spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* files,
          const posix_spawnattr_t* attributes, Strings arguments, Strings environment) {
  int16_t flags = 0;
  if (attributes != nullptr) posix_spawnattr_getflags(attributes, &flags);
  const bool replaces_us = (flags & POSIX_SPAWN_SETEXEC) != 0;
  if (replaces_us) MarkExec(true);
  const int error = WithEnvironmentFor(path, environment, [&](Strings chosen) {
    return posix_spawn(child, path, files, attributes, arguments, chosen);
  });
  if (replaces_us) MarkExec(false);
  return error;
}

VRAMTRACE_INTERPOSE(Exit, _exit);
VRAMTRACE_INTERPOSE(ExitWithHandlers, exit);
VRAMTRACE_INTERPOSE(Execute, execve);
VRAMTRACE_INTERPOSE(Spawn, posix_spawn);

}  // namespace
}  // namespace vramtrace::shim
