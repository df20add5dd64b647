#include "loader/module_list.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>

#include "base/signal_hold.h"
#include "loader/real_function.h"

namespace vramtrace::shim {
namespace {

constexpr uint64_t kLongestPauseUs = 200'000;
constexpr uint64_t kLookAgainUs = 1000;

constinit LibcFunction<int(ModuleCallback*, void*)> g_real_iterate("dl_iterate_phdr");

// glibc's lock on its list of modules, or null if it was not found.
pthread_mutex_t* g_list_lock = nullptr;
const char* g_unmapped_module = nullptr;

// The copy of the list. It changes only under the list's lock, and only while no thread reads it.
constinit std::array<dl_phdr_info, 4096> g_copy{};
size_t g_copied = 0;
constinit std::atomic<pid_t> g_callback_thread = 0;  // The thread whose callback is running.
constinit std::atomic<int> g_readers = 0;

constinit std::atomic<uint64_t> g_paused_until_us = 0;

struct Walk {
  ModuleCallback* callback;
  void* data;
  bool has_begun = false;
  bool was_paused = false;
};

// Finds the list's lock in the loader's data. Call it inside a dl_iterate_phdr callback: the lock
// is then the recursive mutex that this thread owns, and whose count rises during a nested
// dl_iterate_phdr.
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

// The search cannot be done when fork handlers are first registered: a sanitizer registers its own
// before its dl_iterate_phdr works.
[[gnu::constructor]] void LookForListLock() {
  VisitModuleAt(reinterpret_cast<const void*>(_r_debug.r_brk), [](const ElfModule& loader) {
    loader.ForEachWritableSegment([](std::span<std::byte> data) {
      if (g_list_lock == nullptr) g_list_lock = FindListLock(data);
    });
  });
}

pid_t OwnerOfList() { return __atomic_load_n(&g_list_lock->__data.__owner, __ATOMIC_ACQUIRE); }

bool LockList(uint64_t timeout_us) {
  if (pthread_mutex_trylock(g_list_lock) == 0) return true;
  const uint64_t until = Microseconds(CLOCK_REALTIME) + timeout_us;
  const timespec deadline{.tv_sec = static_cast<time_t>(until / 1'000'000),
                          .tv_nsec = static_cast<int64_t>(until % 1'000'000 * 1000)};
  return timeout_us != 0 && pthread_mutex_timedlock(g_list_lock, &deadline) == 0;
}

// Walks the loader's real list, skipping a module that a fork left unmapped.
int IterateList(ModuleCallback* callback, void* data) {
  if (g_unmapped_module == nullptr) return g_real_iterate.get()(callback, data);
  Walk walk{callback, data};
  const auto step = [](dl_phdr_info* info, size_t size, void* erased) {
    const Walk& its = *static_cast<Walk*>(erased);
    return info->dlpi_name == g_unmapped_module ? 0 : its.callback(info, size, its.data);
  };
  return g_real_iterate.get()(step, &walk);
}

// Walks the copy, or returns nothing unless one of the program's callbacks is running. The lock's
// owner is checked too, since a callback that threw has released the lock but left its thread
// noted.
std::optional<int> IterateCopy(ModuleCallback* callback, void* data) {
  std::optional<int> result;
  ++g_readers;
  if (const pid_t callback_thread = g_callback_thread;
      callback_thread != 0 && callback_thread == OwnerOfList()) {
    result = 0;
    for (size_t i = 0; i < g_copied && result == 0; ++i) {
      result = callback(&g_copy[i], sizeof(dl_phdr_info), data);
    }
  }
  --g_readers;
  return result;
}

// Stops new readers of the copy, and waits for the present ones.
void WithdrawCopy() {
  g_callback_thread = 0;
  while (g_readers != 0) sched_yield();
}

// Lets other threads read the copy, after refreshing it if modules have come or gone. A list too
// long to copy is not offered.
void OfferCopy(const dl_phdr_info& now) {
  if (g_copied == 0 || g_copy[0].dlpi_adds != now.dlpi_adds ||
      g_copy[0].dlpi_subs != now.dlpi_subs) {
    const SignalHold hold;
    WithdrawCopy();
    g_copied = 0;
    const auto copy = [](dl_phdr_info* info, size_t /*size*/, void* /*data*/) -> int {
      g_copy[g_copied++] = *info;
      return g_copied == g_copy.size();
    };
    IterateList(copy, nullptr);
  }
  if (g_copied < g_copy.size()) g_callback_thread = OwnerOfList();
}

bool IsPaused() {
  const uint64_t until = g_paused_until_us;
  return until != 0 && Microseconds(CLOCK_MONOTONIC) < until;
}

// Wraps the program's callback. During a CallbackPause, it ends the walk before the first module,
// and the caller tries again.
int CallProgram(dl_phdr_info* info, size_t size, void* erased) {
  Walk& walk = *static_cast<Walk*>(erased);
  const bool is_nested = g_list_lock->__data.__count != 1;
  if (is_nested) return walk.callback(info, size, walk.data);
  if (!walk.has_begun && IsPaused()) return walk.was_paused = true;
  walk.has_begun = true;
  OfferCopy(*info);
  const int result = walk.callback(info, size, walk.data);
  WithdrawCopy();
  return result;
}

}  // namespace

int IterateModules(ModuleCallback* callback, void* data) {
  if (g_list_lock == nullptr) return IterateList(callback, data);
  const SignalHold hold;
  for (uint64_t timeout_us = 0; !LockList(timeout_us); timeout_us = kLookAgainUs) {
    if (const std::optional<int> result = IterateCopy(callback, data)) return *result;
  }
  const int result = IterateList(callback, data);
  pthread_mutex_unlock(g_list_lock);
  return result;
}

int IterateModulesForProgram(ModuleCallback* callback, void* data) {
  if (g_list_lock == nullptr) return g_real_iterate.get()(callback, data);
  for (;;) {
    Walk walk{callback, data};
    const int result = g_real_iterate.get()(CallProgram, &walk);
    if (!walk.was_paused) return result;
    while (IsPaused()) sched_yield();
  }
}

CallbackPause::CallbackPause() {
  if (g_list_lock == nullptr) return;
  g_paused_until_us = Microseconds(CLOCK_MONOTONIC) + 2 * kLongestPauseUs;
  while (!LockList(kLongestPauseUs)) {
    const pid_t callback_thread = g_callback_thread;
    is_free_ = callback_thread == 0 || callback_thread != OwnerOfList();
    if (!is_free_) return;
  }
  pthread_mutex_unlock(g_list_lock);
}

CallbackPause::~CallbackPause() { g_paused_until_us = 0; }

void RepairModuleList(const char* unmapped) {
  if (g_list_lock != nullptr) *g_list_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  if (unmapped != nullptr) g_unmapped_module = unmapped;
  g_copied = 0;
  g_callback_thread = 0;
  g_readers = 0;
  g_paused_until_us = 0;
}

}  // namespace vramtrace::shim
