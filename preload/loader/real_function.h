// Finds the function that a call would have reached without the shim.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/memo.h"

namespace vramtrace::shim {

// Whether the program opened the shim itself, so that the shim comes after libc and after the
// libraries that it hooks. Like NextInLibc, it takes no lock and calls nothing.
bool IsLate();

// The next definition of a libc function: libc's own, or that of a later preload which wraps it.
// This takes no lock and calls nothing, so it works at any moment of a process's life.
void* NextInLibc(const char* name);

// A libc function that is looked up on first use.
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

// The first definition outside the shim, in any module and any scope. It is not cached. On macOS
// this calls dlsym, so it sees only the global scope, and the caller must not hold the SlowLock.
void* AnyDefinition(const char* name);

// Sets `pointer` to that definition, and returns whether there is one.
template <typename Pointer>
bool LookUp(Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(AnyDefinition(name));
  return pointer != nullptr;
}

// Whether the shim exports this mangled C++ name, as it does for each of PyTorch's hooks.
bool IsCxxHook(const char* symbol);

// Changes after a library is unloaded, when other code may come to lie at its addresses.
extern constinit std::atomic<uint64_t> g_unload_count;

// The number of dlclose calls in progress. Another thread can load and run new code at a freed
// address before dlclose has returned and counted the unload. So while this is not 0, code that
// caches by address calls CountUnloads itself first.
inline constinit std::atomic<int> g_closes_under_way = 0;
void CountUnloads();

inline void CatchUpWithUnloads() {
  if (g_closes_under_way.load(std::memory_order_acquire) != 0) CountUnloads();
}

using LookupFunction = void*(const char* name, const void* address);

extern constinit Memo g_recent_lookups;

inline Memo::Key KeyOfLookup(const char* name, const void* address) {
  return {address, name, g_unload_count.load(std::memory_order_acquire)};
}

// The fast path of CachedLookup: its result if that is in the small cache, and otherwise null.
[[gnu::always_inline]] inline void* RecentLookup(const char* name, const void* address) {
  if (g_closes_under_way.load(std::memory_order_acquire) != 0) [[unlikely]]
    return nullptr;
  return g_recent_lookups.Find(KeyOfLookup(name, address));
}

void* SlowLookup(LookupFunction* find, const char* name, const void* address);

// Returns find(name, address), and caches a result that is not null until a library is unloaded.
// `name` must be a literal, since its address is part of the key.
[[gnu::always_inline]] inline void* CachedLookup(LookupFunction* find, const char* name,
                                                 const void* address) {
  if (void* recent = RecentLookup(name, address)) [[likely]]
    return recent;
  return SlowLookup(find, name, address);
}

LookupFunction FindBinding;
LookupFunction FindBeside;
LookupFunction FindOnlyBeside;  // It looks in no library but that of the address.

// The function to which the code at `caller` would have bound `name` without the shim, or null. Two
// versions of a runtime can share a process, so the answer depends on the caller.
[[gnu::always_inline]] inline void* RealFunction(const char* name, const void* caller) {
  return CachedLookup(FindBinding, name, caller);
}

// The definition of `name` in the same library as `function`, or else in any library, or null.
inline void* FunctionBeside(const char* name, const void* function) {
  return CachedLookup(FindBeside, name, function);
}

}  // namespace vramtrace::shim
