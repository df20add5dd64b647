// The ways in which a process ends on purpose without running exit's handlers. They tell a complete
// trace from one that a signal cut short. libc's own calls between them cannot be interposed, so
// each has a hook.
#include <alloca.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>

#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using Strings = char* const*;

constinit LibcFunction<void(int)> g_exit("_exit");
constinit LibcFunction<int(const char*, Strings)> g_execv("execv");
constinit LibcFunction<int(const char*, Strings)> g_execvp("execvp");
constinit LibcFunction<int(const char*, Strings, Strings)> g_execve("execve");
constinit LibcFunction<int(const char*, Strings, Strings)> g_execvpe("execvpe");
constinit LibcFunction<int(int, Strings, Strings)> g_fexecve("fexecve");

[[noreturn]] void Exit(int status) {
  MarkExit();
  g_exit.get()(status);
  __builtin_unreachable();
}

// quick_exit runs these handlers last to first, and this one is registered before main.
[[gnu::constructor]] void WatchQuickExit() { at_quick_exit(MarkExit); }

template <typename Function, typename... Arguments>
int Exec(LibcFunction<Function>& exec, Arguments... arguments) {
  MarkExec(true);
  const int result = exec.get()(arguments...);
  MarkExec(false);
  return result;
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
VRAMTRACE_EXPORT void _exit(int status) { Exit(status); }
VRAMTRACE_EXPORT void _Exit(int status) noexcept { Exit(status); }

VRAMTRACE_EXPORT int execv(const char* path, Strings argv) noexcept {
  return Exec(g_execv, path, argv);
}

VRAMTRACE_EXPORT int execvp(const char* file, Strings argv) noexcept {
  return Exec(g_execvp, file, argv);
}

VRAMTRACE_EXPORT int execve(const char* path, Strings argv, Strings envp) noexcept {
  return Exec(g_execve, path, argv, envp);
}

VRAMTRACE_EXPORT int execvpe(const char* file, Strings argv, Strings envp) noexcept {
  return Exec(g_execvpe, file, argv, envp);
}

VRAMTRACE_EXPORT int fexecve(int fd, Strings argv, Strings envp) noexcept {
  return Exec(g_fexecve, fd, argv, envp);
}

VRAMTRACE_EXPORT int execl(const char* path, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result =
      WithArguments(arg, rest, [&](Strings all) { return Exec(g_execv, path, all); });
  va_end(rest);
  return result;
}

VRAMTRACE_EXPORT int execlp(const char* file, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result =
      WithArguments(arg, rest, [&](Strings all) { return Exec(g_execvp, file, all); });
  va_end(rest);
  return result;
}

VRAMTRACE_EXPORT int execle(const char* path, const char* arg, ...) noexcept {
  va_list rest;
  va_start(rest, arg);
  const int result = WithArguments(
      arg, rest, [&](Strings all) { return Exec(g_execve, path, all, va_arg(rest, Strings)); });
  va_end(rest);
  return result;
}

}  // namespace vramtrace::shim
