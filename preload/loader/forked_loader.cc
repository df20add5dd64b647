// glibc frees two of the loader's three locks in a forked child. It forgets the one that
// dl_iterate_phdr holds, so a child whose parent had a thread in there hangs at its first unwind
// or dlopen. That lock has no public name; it is recognised by what dl_iterate_phdr does to it.
#include "loader/forked_loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim {
namespace {

pthread_mutex_t* g_list_lock = nullptr;
bool g_loader_is_torn = false;
const char* g_unmapped_module = nullptr;  // The loader's own pointer to its name.

pthread_rwlock_t g_opening = PTHREAD_RWLOCK_INITIALIZER;
constinit thread_local bool t_holds_off_opening = false;

// It is the recursive mutex of the loader's that this thread owns, and that a nested walk takes
// once more.
pthread_mutex_t* FindListLock(std::span<std::byte> data) {
  const auto thread = static_cast<pid_t>(syscall(SYS_gettid));
  for (size_t at = -reinterpret_cast<uintptr_t>(data.data()) % alignof(pthread_mutex_t);
       at + sizeof(pthread_mutex_t) <= data.size(); at += alignof(pthread_mutex_t)) {
    auto* mutex = reinterpret_cast<pthread_mutex_t*>(&data[at]);
    const volatile auto& state = mutex->__data;
    if (state.__owner != thread || state.__kind != PTHREAD_MUTEX_RECURSIVE) continue;
    const unsigned count = state.__count;
    bool taken_again = false;
    FindModule([&](const ElfModule& /*first*/) {
      taken_again = state.__count == count + 1;
      return true;
    });
    if (taken_again && state.__count == count) return mutex;
  }
  return nullptr;
}

// Not in RepairLoaderInChildren: a sanitizer calls that before its dl_iterate_phdr works.
[[gnu::constructor]] void LookForListLock() {
  VisitModuleAt(reinterpret_cast<const void*>(_r_debug.r_brk), [](const ElfModule& loader) {
    g_list_lock = FindListLock(loader.writable_data());
  });
}

// The wait is bounded: the opening may itself need a lock that the forking thread holds.
void AwaitOpening() {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 2;
  t_holds_off_opening = pthread_rwlock_timedwrlock(&g_opening, &deadline) == 0;
}

void AllowOpening() {
  if (t_holds_off_opening) pthread_rwlock_unlock(&g_opening);
}

void RepairLoader() {
  g_opening = PTHREAD_RWLOCK_INITIALIZER;
  g_loader_is_torn = _r_debug.r_state != r_debug::RT_CONSISTENT;
  if (g_list_lock != nullptr) *g_list_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  if (_r_debug.r_state != r_debug::RT_DELETE) return;
  const KeepErrno keep_errno;
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    if (!IsReadable(reinterpret_cast<uintptr_t>(module->l_ld))) g_unmapped_module = module->l_name;
  }
}

}  // namespace

void RepairLoaderInChildren() { pthread_atfork(AwaitOpening, AllowOpening, RepairLoader); }

int IterateModules(ModuleCallback* callback, void* data) {
  if (g_unmapped_module == nullptr) return dl_iterate_phdr(callback, data);
  std::pair visitor(callback, data);
  const auto step = [](dl_phdr_info* info, size_t size, void* erased) {
    const auto [visit, its_data] = *static_cast<decltype(visitor)*>(erased);
    return info->dlpi_name == g_unmapped_module ? 0 : visit(info, size, its_data);
  };
  return dl_iterate_phdr(step, &visitor);
}

void* OpenPrivately(const char* library) {
  if (g_loader_is_torn) return nullptr;
  const bool locked = pthread_rwlock_rdlock(&g_opening) == 0;
  void* handle = g_real_dlopen.get()(library, RTLD_NOW | RTLD_LOCAL);
  if (locked) pthread_rwlock_unlock(&g_opening);
  return handle;
}

}  // namespace vramtrace::shim
