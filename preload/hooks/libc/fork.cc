// fork takes the locks of the handlers that were registered first last of all. A library may call a
// hook while it holds its own lock, so the SlowLock has to be that last one. But the constructors
// of the program's libraries run before ours.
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

// What pthread_atfork calls, ours included. Allocators and sanitizers do so as they start.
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
