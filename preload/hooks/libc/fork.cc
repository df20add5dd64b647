// Registers the shim's fork handlers before anyone else's. fork runs its prepare handlers in the
// reverse order of registration, and the SlowLock must be taken last, since a library may call a
// hook while it holds its own lock. The constructors of the program's libraries run before the
// shim's, so the registration itself is hooked.
#include <atomic>

#include "base/system.h"
#include "loader/forked_loader.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using Handler = void();

constinit LibcFunction<int(Handler*, Handler*, Handler*, void*)> g_register("__register_atfork");
constinit std::atomic<bool> g_registered = false;

}  // namespace

// Every pthread_atfork calls this, the shim's own included. Allocators and sanitizers do so as they
// start.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
VRAMTRACE_EXPORT int __register_atfork(Handler* prepare, Handler* parent, Handler* child,
                                       void* module) {
  if (!g_registered.exchange(true)) {
    WatchForks();
    RepairLoaderInChildren();
  }
  return g_register.get()(prepare, parent, child, module);
}

}  // namespace vramtrace::shim
