// Runs work on a stack of the shim's own. A program may call a hook with little stack left: in a
// small thread, a coroutine or a signal handler. So all work that needs more than a few hundred
// bytes goes through here.
#pragma once

#include <cstdint>
#include <type_traits>

namespace vramtrace::shim {

// Calls the function on the side stack, with signals and thread cancellation blocked. It is
// async-signal-safe and may be nested. If no stack can be mapped, it uses the thread's own.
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
