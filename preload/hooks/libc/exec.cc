// The hooks of the exec family and posix_spawn. Each passes the shim on to the new program, and an
// exec also marks the trace as complete. libc's internal calls from one of them to another cannot
// be interposed, so every one needs its own hook.
#include <alloca.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>

#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/child_environment.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using SpawnFunction = int(pid_t*, const char*, const posix_spawn_file_actions_t*,
                          const posix_spawnattr_t*, Strings, Strings);

constinit LibcFunction<int(const char*, Strings, Strings)> g_execve("execve");
constinit LibcFunction<int(const char*, Strings, Strings)> g_execvpe("execvpe");
constinit LibcFunction<int(int, Strings, Strings)> g_fexecve("fexecve");
constinit LibcFunction<int(int, const char*, Strings, Strings, int)> g_execveat("execveat");
constinit LibcFunction<SpawnFunction> g_spawn("posix_spawn");
constinit LibcFunction<SpawnFunction> g_spawnp("posix_spawnp");

// Calls `start`, which returns an error number, with the environment that keeps the child traced.
// If our variables make that too large, the child is started untraced rather than not at all.
template <typename Start>
int StartTraced(const Program& program, Strings given, Start start) {
  const ChildEnvironment environment(program, given);
  const int error = environment.With(start);
  return error == E2BIG && environment.adds_shim() ? start(given) : error;
}

template <typename Real>
int Exec(Program program, Strings given, Real real) {
  program.by_exec = true;
  errno = StartTraced(program, given, [&real](Strings environment) {
    MarkExec(true);
    real(environment);
    const int error = errno;
    MarkExec(false);
    return error;
  });
  return -1;
}

int ExecFile(const char* path, Strings arguments, Strings given) {
  return Exec({path}, given, [&](Strings chosen) { g_execve.get()(path, arguments, chosen); });
}

int ExecOnPath(const char* name, Strings arguments, Strings given) {
  return Exec({.name = name, .on_path = true}, given,
              [&](Strings chosen) { g_execvpe.get()(name, arguments, chosen); });
}

// Gathers the arguments of the execl family, and leaves `rest` just past their null.
template <typename Then>
int WithArguments(const char* first, va_list& rest, Then then) {
  size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (const char* next = first; next != nullptr; next = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
  return then(arguments);
}

}  // namespace

// Parameters are named as in libc's headers.
VRAMTRACE_EXPORT int execv(const char* path, Strings argv) noexcept {
  return ExecFile(path, argv, environ);
}

VRAMTRACE_EXPORT int execvp(const char* file, Strings argv) noexcept {
  return ExecOnPath(file, argv, environ);
}

VRAMTRACE_EXPORT int execve(const char* path, Strings argv, Strings envp) noexcept {
  return ExecFile(path, argv, envp);
}

VRAMTRACE_EXPORT int execvpe(const char* file, Strings argv, Strings envp) noexcept {
  return ExecOnPath(file, argv, envp);
}

VRAMTRACE_EXPORT int fexecve(int fd, Strings argv, Strings envp) noexcept {
  // Only fexecve refuses a null environment.
  if (envp == nullptr) return g_fexecve.get()(fd, argv, envp);
  return Exec({.name = "", .folder = fd}, envp,
              [&](Strings chosen) { g_fexecve.get()(fd, argv, chosen); });
}

// glibc has had execveat only since 2.34. With an older one, a weak reference still finds this
// hook, which then makes the system call itself.
VRAMTRACE_EXPORT int execveat(int fd, const char* path, Strings argv, Strings envp,
                              int flags) noexcept {
  return Exec({.name = path, .folder = fd}, envp, [&](Strings chosen) {
    auto* real = g_execveat.get();
    real != nullptr ? real(fd, path, argv, chosen, flags)
                    : syscall(SYS_execveat, fd, path, argv, chosen, flags);
  });
}

VRAMTRACE_EXPORT int execl(const char* path, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result =
      WithArguments(arg, rest, [&](Strings all) { return ExecFile(path, all, environ); });
  va_end(rest);
  return result;
}

VRAMTRACE_EXPORT int execlp(const char* file, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result =
      WithArguments(arg, rest, [&](Strings all) { return ExecOnPath(file, all, environ); });
  va_end(rest);
  return result;
}

VRAMTRACE_EXPORT int execle(const char* path, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result = WithArguments(
      arg, rest, [&](Strings all) { return ExecFile(path, all, va_arg(rest, Strings)); });
  va_end(rest);
  return result;
}

VRAMTRACE_EXPORT int posix_spawn(pid_t* pid, const char* path,
                                 const posix_spawn_file_actions_t* file_actions,
                                 const posix_spawnattr_t* attrp, Strings argv, Strings envp) {
  return StartTraced({path}, envp, [&](Strings chosen) {
    return g_spawn.get()(pid, path, file_actions, attrp, argv, chosen);
  });
}

VRAMTRACE_EXPORT int posix_spawnp(pid_t* pid, const char* file,
                                  const posix_spawn_file_actions_t* file_actions,
                                  const posix_spawnattr_t* attrp, Strings argv, Strings envp) {
  return StartTraced({.name = file, .on_path = true}, envp, [&](Strings chosen) {
    return g_spawnp.get()(pid, file, file_actions, attrp, argv, chosen);
  });
}

}  // namespace vramtrace::shim
