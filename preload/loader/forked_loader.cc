#include "loader/forked_loader.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/readable.h"
#include "loader/module_list.h"
#include "loader/real_function.h"

namespace vramtrace::shim {
namespace {

bool g_loader_is_inconsistent = false;

pthread_rwlock_t g_opening = PTHREAD_RWLOCK_INITIALIZER;
constinit thread_local bool t_holds_off_opening = false;

// Each side waits for the other only so long: that dlopen may need a lock that the forking thread
// holds, and an earlier library's fork handler one that the opening thread does.
timespec Deadline() {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 2;
  return deadline;
}

// Before a fork, waits for any OpenPrivately on another thread.
void AwaitOpening() {
  const timespec deadline = Deadline();
  t_holds_off_opening = pthread_rwlock_timedwrlock(&g_opening, &deadline) == 0;
}

void AllowOpening() {
  if (t_holds_off_opening) pthread_rwlock_unlock(&g_opening);
}

// The name of a module that the fork caught in the middle of dlclose, unmapped but still listed, or
// null.
const char* FindUnmappedModule() {
  if (_r_debug.r_state != r_debug::RT_DELETE) return nullptr;
  const KeepErrno keep_errno;
  const char* unmapped = nullptr;
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    if (!IsReadable(reinterpret_cast<uintptr_t>(module->l_ld))) unmapped = module->l_name;
  }
  return unmapped;
}

void RepairLoader() {
  g_opening = PTHREAD_RWLOCK_INITIALIZER;
  g_loader_is_inconsistent = _r_debug.r_state != r_debug::RT_CONSISTENT;
  RepairModuleList(FindUnmappedModule());
}

}  // namespace

void RepairLoaderInChildren() { pthread_atfork(AwaitOpening, AllowOpening, RepairLoader); }

void* OpenPrivately(const char* library) {
  if (g_loader_is_inconsistent) return nullptr;
  const timespec deadline = Deadline();
  const bool locked = pthread_rwlock_timedrdlock(&g_opening, &deadline) == 0;
  void* handle = g_real_dlopen.get()(library, RTLD_NOW | RTLD_LOCAL);
  if (locked) pthread_rwlock_unlock(&g_opening);
  return handle;
}

}  // namespace vramtrace::shim
