// The GPU hooks, as rows that dlsym and cuGetProcAddress look up by name.
//
// A hook is written once, as `int Hook(Call, arguments...)`. It is reached through the shim's
// export, which finds the real function for each caller, or through a wrapper that is bound to the
// pointer that a lookup returned.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <utility>

#include "loader/elf_module.h"
#include "loader/real_function.h"

namespace vramtrace::shim {

struct Call {
  template <typename Function>
  Function* As() const {
    return reinterpret_cast<Function*>(real);
  }

  void* real;
  const void* caller;
};

struct HookRow {
  void* Wrap(void* real) const { return wrap(real); }

  const char* symbol;
  void* (*wrap)(void* real);

  // For cuGetProcAddress: the name that it takes, and the first version with this signature.
  const char* base_name = nullptr;
  int since_version = 0;
};

extern constinit const std::span<const HookRow> kCudaDriverHooks;
extern constinit const std::span<const HookRow> kCudaRuntimeHooks;
extern constinit const std::span<const HookRow> kHipHooks;

// Null unless `symbol` is hooked. Calls nothing in libc.
const HookRow* FindHook(const char* symbol);

void NoteTooManyLibraries();

template <auto kHook>
class Wrappers;

template <typename... Arguments, int (*kHook)(Call, Arguments...)>
class Wrappers<kHook> {
 public:
  // The same pointer always gets the same wrapper, and nothing is wrapped twice.
  static void* Wrap(void* real) {
    if (real == nullptr || InShim(real)) return real;
    for (size_t i = 0; i < kCount; ++i) {
      void* bound = nullptr;
      if (targets_[i].compare_exchange_strong(bound, real) || bound == real) {
        return At(i, std::make_index_sequence<kCount>());
      }
    }
    NoteTooManyLibraries();
    return real;
  }

 private:
  static constexpr size_t kCount = 16;

  template <size_t kIndex>
  static int Wrapper(Arguments... arguments) {
    return kHook({targets_[kIndex].load(std::memory_order_acquire), __builtin_return_address(0)},
                 arguments...);
  }

  template <size_t... kIndices>
  static void* At(size_t index, std::index_sequence<kIndices...> /*all*/) {
    return reinterpret_cast<void*>(std::array{&Wrapper<kIndices>...}[index]);
  }

  static inline std::array<std::atomic<void*>, kCount> targets_{};
};

// The body of an exported hook. A weak reference finds the export even where the vendor's library
// is absent, and gets `no_driver`.
template <auto kHook, typename... Arguments>
[[gnu::always_inline]] inline int Intercept(const char* symbol, int no_driver,
                                            Arguments... arguments) {
  const void* caller = __builtin_return_address(0);
  void* real = RealFunction(symbol, caller);
  return real == nullptr ? no_driver : kHook({real, caller}, arguments...);
}

}  // namespace vramtrace::shim
