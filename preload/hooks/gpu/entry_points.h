// Generates the two ways into a GPU hook from a list of functions: the symbol that the shim
// exports, and the wrappers that dlsym and the vendors' resolvers hand out.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <utility>

#include "base/slow_lock.h"
#include "base/system.h"
#include "hooks/gpu/hooks.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::gpu {

inline constinit Notice g_too_many_libraries;

// A fixed pool of wrappers for one hook. Each is bound to one real function and one row.
template <auto kHook>
class Wrappers;

template <typename... Arguments, int (*kHook)(Call, Arguments...)>
class Wrappers<kHook> {
 public:
  template <size_t kIndex>
  using Argument = std::tuple_element_t<kIndex, std::tuple<Arguments...>>;

  static void* Wrap(const HookRow& row, void* real) {
    if (real == nullptr || InShim(real)) return real;
    const KeepErrno keep_errno;
    const SlowLock lock;
    for (size_t i = 0; i < kCount; ++i) {
      // A target is set before its wrapper is handed out and never changes, so the wrapper reads it
      // without the lock.
      if (targets_[i].first == nullptr) targets_[i] = {real, &row};
      if (targets_[i] == std::pair(real, &row)) return At(i, std::make_index_sequence<kCount>());
    }
    g_too_many_libraries.Give("the program found %s in too many libraries; some go untraced",
                              row.symbol);
    return real;
  }

 private:
  static constexpr size_t kCount = 32;

  template <size_t kIndex>
  static int Wrapper(Arguments... arguments) {
    const auto [real, row] = targets_[kIndex];
    return kHook({real, __builtin_return_address(0), *row}, arguments...);
  }

  template <size_t... kIndices>
  static void* At(size_t index, std::index_sequence<kIndices...> /*all*/) {
    static constexpr std::array kWrappers = {&Wrapper<kIndices>...};
    return reinterpret_cast<void*>(kWrappers[index]);
  }

  static inline std::array<std::pair<void*, const HookRow*>, kCount> targets_{};
};

// The body of an exported function. A program with a weak reference finds the export even if the
// vendor's library is absent, and then gets the error `no_driver`.
template <auto kHook, typename... Arguments>
[[gnu::always_inline]] inline int Intercept(const HookRow& row, int no_driver,
                                            Arguments... arguments) {
  const void* caller = __builtin_return_address(0);
  void* real = RealFunction(row.symbol, caller);
  return real == nullptr ? no_driver : kHook({real, caller, row}, arguments...);
}

}  // namespace vramtrace::shim::gpu

#define VRAMTRACE_PARAMETERS_0(hook)
#define VRAMTRACE_PARAMETERS_1(hook) Wrappers<hook>::Argument<0> a
#define VRAMTRACE_PARAMETERS_2(hook) VRAMTRACE_PARAMETERS_1(hook), Wrappers<hook>::Argument<1> b
#define VRAMTRACE_PARAMETERS_3(hook) VRAMTRACE_PARAMETERS_2(hook), Wrappers<hook>::Argument<2> c
#define VRAMTRACE_PARAMETERS_4(hook) VRAMTRACE_PARAMETERS_3(hook), Wrappers<hook>::Argument<3> d
#define VRAMTRACE_PARAMETERS_5(hook) VRAMTRACE_PARAMETERS_4(hook), Wrappers<hook>::Argument<4> e
#define VRAMTRACE_PARAMETERS_6(hook) VRAMTRACE_PARAMETERS_5(hook), Wrappers<hook>::Argument<5> f
#define VRAMTRACE_ARGUMENTS_0
#define VRAMTRACE_ARGUMENTS_1 , a
#define VRAMTRACE_ARGUMENTS_2 , a, b
#define VRAMTRACE_ARGUMENTS_3 , a, b, c
#define VRAMTRACE_ARGUMENTS_4 , a, b, c, d
#define VRAMTRACE_ARGUMENTS_5 , a, b, c, d, e
#define VRAMTRACE_ARGUMENTS_6 , a, b, c, d, e, f

// Apply these two macros to a list of functions, in a file that defines kApi and kNoDriver.
#define VRAMTRACE_DEFINE_EXPORT(symbol, hook, arity, ...)                          \
  constexpr HookRow kRowOf##symbol(#symbol, kApi, Wrappers<hook>::Wrap,            \
                                   0 __VA_OPT__(+) __VA_ARGS__);                   \
  VRAMTRACE_EXPORT int symbol(VRAMTRACE_PARAMETERS_##arity(hook)) {                \
    return Intercept<hook>(kRowOf##symbol, kNoDriver VRAMTRACE_ARGUMENTS_##arity); \
  }
#define VRAMTRACE_LIST_ROW(symbol, ...) &kRowOf##symbol,
