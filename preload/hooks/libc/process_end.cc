// The hooks of _exit, _Exit and quick_exit, which end a process on purpose without running exit's
// handlers. They mark the trace as complete, which tells it from one that a signal cut short.
#include <unistd.h>

#include <cstdlib>

#include "base/system.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

constinit LibcFunction<void(int)> g_exit("_exit");
constinit LibcFunction<void(int)> g_quick_exit("quick_exit");

[[noreturn]] void Exit(int status) {
  NoteExitStatus(status);
  MarkExit();
  g_exit.get()(status);
  __builtin_unreachable();
}

// quick_exit runs its handlers last to first, so this one, registered before main, runs last.
[[gnu::constructor]] void WatchQuickExit() { at_quick_exit(MarkExit); }

}  // namespace

VRAMTRACE_EXPORT void _exit(int status) { Exit(status); }
VRAMTRACE_EXPORT void _Exit(int status) noexcept { Exit(status); }

VRAMTRACE_EXPORT void quick_exit(int status) noexcept {
  NoteExitStatus(status);
  g_quick_exit.get()(status);
  __builtin_unreachable();
}

}  // namespace vramtrace::shim
