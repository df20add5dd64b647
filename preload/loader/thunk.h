// Thunks put a hook in front of a function that is only known at run time, such as a signal handler
// or one class's method. Each hook has a fixed number of thunks, compiled ahead, and each thunk
// remembers one function.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <utility>

#include "loader/module.h"

namespace vramtrace::shim {

// Returns what a program is to call in place of `real`.
using Wrap = void*(void* real);

// A hook's first argument: the function that the thunk replaced, and the return address of the
// call.
struct Original {
  template <typename Result, typename... Arguments>
  Result Call(Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

  template <typename Result, typename... Arguments>
  Result CallOr(Result fallback, Arguments... arguments) const {
    return function != nullptr ? Call<Result>(arguments...) : fallback;
  }

  template <typename... Arguments>
  void CallIfAny(Arguments... arguments) const {
    if (function != nullptr) Call<void>(arguments...);
  }

  void* function;
  const void* caller;
};

inline constinit std::atomic<bool> g_ran_out_of_thunks = false;

template <auto kHook, size_t kCount = 8>
struct Thunks;

template <typename Result, typename... Arguments, Result (*kHook)(Original, Arguments...),
          size_t kCount>
struct Thunks<kHook, kCount> {
  // The thunk for `function`, which is the same every time. Returns `function` itself if it is
  // null, is already the shim's, or no thunk is left.
  static void* For(void* function) {
    if (function == nullptr || InShim(function)) return function;
    for (size_t slot = 0; slot < kCount; ++slot) {
      void* held = nullptr;
      if (functions[slot].compare_exchange_strong(held, function) || held == function) {
        return At(slot);
      }
    }
    g_ran_out_of_thunks = true;
    return function;
  }

  // The function that `thunk` replaced, or null if `thunk` is not one of this hook's.
  static void* OriginalOf(void* thunk) {
    for (size_t slot = 0; slot < kCount; ++slot) {
      if (At(slot) == thunk) return functions[slot];
    }
    return nullptr;
  }

  static void* At(size_t slot) {
    static constexpr auto kThunks = []<size_t... kSlots>(std::index_sequence<kSlots...>) {
      return std::array{&Thunk<kSlots>...};
    }(std::make_index_sequence<kCount>());
    return reinterpret_cast<void*>(kThunks[slot]);
  }

  // A thunk with no function behind it: its hook gets a null Original::function.
  static void* ForNothing() { return reinterpret_cast<void*>(&Alone); }

  static Result Alone(Arguments... arguments) {
    return Enter({nullptr, __builtin_return_address(0)}, arguments...);
  }

  template <size_t kSlot>
  static Result Thunk(Arguments... arguments) {
    return Enter({functions[kSlot].load(), __builtin_return_address(0)}, arguments...);
  }

  // Not inlined, so that all the thunks share one copy of the hook.
  [[gnu::noinline]] static Result Enter(Original original, Arguments... arguments) {
    return kHook(original, arguments...);
  }

  static inline constinit std::array<std::atomic<void*>, kCount> functions{};
};

}  // namespace vramtrace::shim
