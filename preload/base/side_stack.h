// A program may call a hook with little stack left: in a small thread, a coroutine or a signal
// handler. Work that needs more than a few hundred bytes is done on a stack of our own.
#pragma once

#include <cstdint>
#include <type_traits>

namespace vramtrace::shim {

// Holds off signals and cancellation meanwhile. It is async-signal-safe, may be nested, and stays
// on the thread's stack if no other can be had.
void CallOnSideStack(void (*function)(void*), void* argument);

template <typename Work>
auto OnSideStack(Work work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    CallOnSideStack([](void* erased) { (*static_cast<Work*>(erased))(); }, &work);
  } else {
    decltype(work()) result{};
    OnSideStack([&] { result = work(); });
    return result;
  }
}

// Whether the address lies in the side stack that this thread is on.
bool InSideStack(uintptr_t address);

}  // namespace vramtrace::shim
