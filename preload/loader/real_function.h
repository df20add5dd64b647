// Finds the function that a call would have reached without the shim.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/memo.h"

namespace vramtrace::shim {

// A function of libc's, or of a later preload that wraps it. Takes no lock and calls nothing, so it
// works at any moment of a process's life.
void* NextInLibc(const char* name);

template <typename Function>
class LibcFunction {
 public:
  explicit constexpr LibcFunction(const char* name) : name_(name) {}

  Function* get() {
    void* address = address_.load(std::memory_order_relaxed);
    if (address == nullptr) address_.store(address = NextInLibc(name_), std::memory_order_relaxed);
    return reinterpret_cast<Function*>(address);
  }

 private:
  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

extern constinit LibcFunction<void*(void*, const char*)> g_real_dlsym;
extern constinit LibcFunction<void*(void*, const char*, const char*)> g_real_dlvsym;
extern constinit LibcFunction<void*(const char*, int)> g_real_dlopen;
extern constinit LibcFunction<int(void*)> g_real_dlclose;

// The first definition outside the shim, in any module and any scope. Not cached. On macOS this is
// dlsym, so it sees the global scope alone, and must not come under the SlowLock.
void* AnyDefinition(const char* name);

// Changes after each dlclose, when addresses may have come to mean other code.
extern constinit std::atomic<uint64_t> g_unload_count;

// Another thread can load and run new code at a freed address before dlclose has returned. So
// while one is under way, whoever relies on addresses looks for unloads first.
inline constinit std::atomic<int> g_closes_under_way = 0;
void CountUnloads();

inline void CatchUpWithUnloads() {
  if (g_closes_under_way.load(std::memory_order_acquire) != 0) CountUnloads();
}

using FindAnswer = void*(const char* name, const void* address);

extern constinit Memo g_recent_answers;

inline Memo::Key KeyOfAnswer(const char* name, const void* address) {
  return {address, name, g_unload_count.load(std::memory_order_acquire)};
}

// What CachedAnswer would give, or null if that takes more than a glance.
[[gnu::always_inline]] inline void* RecentAnswer(const char* name, const void* address) {
  if (g_closes_under_way.load(std::memory_order_acquire) != 0) [[unlikely]]
    return nullptr;
  return g_recent_answers.Find(KeyOfAnswer(name, address));
}

void* LookUpAnswer(FindAnswer* find, const char* name, const void* address);

// Remembers what `find` answers for an address, unless that is null, until a library is unloaded.
// `name` must be a literal: answers are cached by its address.
[[gnu::always_inline]] inline void* CachedAnswer(FindAnswer* find, const char* name,
                                                 const void* address) {
  if (void* recent = RecentAnswer(name, address)) [[likely]]
    return recent;
  return LookUpAnswer(find, name, address);
}

FindAnswer FindBinding;
FindAnswer FindBeside;

// What the code at `caller` would have bound `name` to, or null. Two versions of a runtime can
// share a process, so the answer depends on the caller.
[[gnu::always_inline]] inline void* RealFunction(const char* name, const void* caller) {
  return CachedAnswer(FindBinding, name, caller);
}

// `name` in the library of `function` if it is there, else in any, or null.
inline void* FunctionBeside(const char* name, const void* function) {
  return CachedAnswer(FindBeside, name, function);
}

}  // namespace vramtrace::shim
