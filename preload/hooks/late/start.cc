// The functions behind vramtrace.start(). python/vramtrace/_start.py calls them in this order, with
// the GIL.
#include "hooks/cupy/memory_hook.h"
#include "hooks/late/adoption.h"
#include "hooks/late/imports.h"
#include "loader/real_function.h"
#include "recorder/child_environment.h"
#include "recorder/config.h"
#include "recorder/process_files.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::late {
namespace {

constinit bool g_has_hooks = false;
constinit bool g_has_adopted = false;

}  // namespace

// Puts the hooks in, and starts to record. Returns 1 if the blocks that exist are to be adopted
// now. `out` is absolute, or null.
VRAMTRACE_EXPORT int vramtrace_python_hook(const char* out) {
  if (!IsLate() || g_has_adopted) return 0;
  if (!g_has_hooks) {
    g_holds_start = g_has_hooks = true;
    if (*RunPath() == '\0') LoadConfig(out);
    TraceChildren();
    HookAllModules();
    cupy::HookPools();
    g_holds_start = false;
  }
  if (!Recording(Recording::kStartIfNeeded)) return 0;
  // Adding an observer is not safe while other threads run operators.
  if (config().operators && AnyDefinition("_ZN3c109alloc_cpuEm") != nullptr)
    Notice().Give("operators are not recorded, since tracing began after PyTorch was imported");
  Publish({.action = protocol::Action::kBeginAdoption});
  return 1;
}

VRAMTRACE_EXPORT void vramtrace_python_adopt(const Survey* survey) {
  Adopt(*survey);
  Publish({.action = protocol::Action::kEndAdoption});
  g_has_adopted = true;
}

}  // namespace vramtrace::shim::late
