// The ways to call the vendor. A program lists those that do one thing, and one of them is taken:
//
//   OneOf({RUNTIME(Malloc, &address, bytes), DRIVER(cuMemAlloc, _v2, 3020, &address, bytes)})
//
// Ways that a build does not have are empty, and their arguments are never compiled.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
// Leaves out most of HIP's overloads.
#define __HIP_DISABLE_CPP_FUNCTIONS__
// Declares every signature under the name that it is exported by.
#define __CUDA_API_VERSION_INTERNAL
// NOLINTEND(bugprone-reserved-identifier)

#include <bit>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <type_traits>

#include "random/dice.h"
#include "vendor.h"

using Handle = void*;

// One way to make a call. It returns the call's status.
using Way = std::function<int()>;

inline Way OnlyIf(bool possible, const Way& way) { return possible ? way : Way(); }

int OneOf(std::initializer_list<Way> ways);

// While this is on, each call is a step: it is printed with the simulated GPU's counts after it,
// and followed by a marker, which is a plain allocation of 2^50 bytes plus the step's number.
void ShowSteps(bool on);
int Step(const char* function, const char* route, int status);

// Notes the stream for the next step's line.
Handle On(Handle stream);

// Whether this thread now uses the twins of functions, for which the null stream is its own.
inline thread_local bool t_per_thread = false;

// One of inspection.h's functions.
void* Inspector(const char* name);
#define INSPECT(name) reinterpret_cast<decltype(&(name))>(Inspector(#name))

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_convertible_v<From, To>) {
    return value;
  } else if constexpr (std::is_enum_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_class_v<To>) {
    return std::bit_cast<To>(value);
  } else {
    return reinterpret_cast<To>(value);
  }
}

// An export, which is found anew for each call, by a route taken at random.
struct Export {
  const char* name;  // With no version or _ptsz.
  const char* symbol;
  int since = 0;  // The driver's version that brought this signature; 0 outside the driver.
  bool newest = true;
  bool twin = false;
};

void* Find(const Export& function, void* linked, const char** route);

template <typename Result, typename... Parameters, typename... Arguments>
int Call(const Export& function, Result (*linked)(Parameters...), Arguments... arguments) {
  const char* route = nullptr;
  const auto found =
      reinterpret_cast<decltype(linked)>(Find(function, reinterpret_cast<void*>(linked), &route));
  return Step(function.symbol, route, found(Convert<Parameters>(arguments)...));
}

#define CALL(name, symbol, since, newest, twin, ...) \
  Call({name, #symbol, since, newest, twin}, &(symbol)__VA_OPT__(, ) __VA_ARGS__)
#define PLAIN(symbol, ...) Way([&] { return CALL(#symbol, symbol, 0, true, false, __VA_ARGS__); })
#define TWINS(name, symbol, twin, since, ...)                                  \
  Way([&] {                                                                    \
    return t_per_thread ? CALL(name, twin, since, true, true, __VA_ARGS__)     \
                        : CALL(name, symbol, since, true, false, __VA_ARGS__); \
  })

// The kinds of way:
//   RUNTIME       cudaNAME or hipNAME
//   RUNTIME_PTSZ  the same, or CUDA's _ptsz twin
//   RUNTIME_TWIN  the same, or ROCm 6's _spt twin too
//   DRIVER        a driver function's newest signature: its name, suffix and first version
//   DRIVER_PTSZ   the same, or its twin
//   OLD_DRIVER    an earlier signature
//   CUDA_ONLY, CUDA_12, CUDA_13, HIP_ONLY, ROCM_6   a function that only those have
#ifdef HIP
inline constexpr bool kIsHip = true;
#define RUNTIME(name, ...) PLAIN(hip##name, __VA_ARGS__)
#define RUNTIME_PTSZ RUNTIME
#define DRIVER(...) Way()
#define DRIVER_PTSZ(...) Way()
#define OLD_DRIVER(...) Way()
#define CUDA_ONLY(...) Way()
#define HIP_ONLY PLAIN
#else
inline constexpr bool kIsHip = false;
#define RUNTIME(name, ...) PLAIN(cuda##name, __VA_ARGS__)
#define RUNTIME_PTSZ(name, ...) TWINS("", cuda##name, cuda##name##_ptsz, 0, __VA_ARGS__)
#define DRIVER(name, suffix, since, ...) \
  Way([&] { return CALL(#name, name##suffix, since, true, false, __VA_ARGS__); })
#define DRIVER_PTSZ(name, suffix, since, ...) \
  TWINS(#name, name##suffix, name##suffix##_ptsz, since, __VA_ARGS__)
#define OLD_DRIVER(name, suffix, since, ...) \
  Way([&] { return CALL(#name, name##suffix, since, false, false, __VA_ARGS__); })
#define CUDA_ONLY PLAIN
#define HIP_ONLY(...) Way()
#endif

#if defined(HIP) && SIMGPU_ROCM >= 6
#define RUNTIME_TWIN(name, ...) TWINS("", hip##name, hip##name##_spt, 0, __VA_ARGS__)
#define ROCM_6 PLAIN
#else
#define RUNTIME_TWIN RUNTIME_PTSZ
#define ROCM_6(...) Way()
#endif

#if !defined(HIP) && CUDART_VERSION < 13000
#define CUDA_12 PLAIN
#else
#define CUDA_12(...) Way()
#endif

#if !defined(HIP) && CUDART_VERSION >= 13000
inline constexpr bool kIsCuda13 = true;
#define CUDA_13 PLAIN
#define DRIVER_13 DRIVER
#else
inline constexpr bool kIsCuda13 = false;
#define CUDA_13(...) Way()
#define DRIVER_13(...) Way()
#endif

// A function that the runtime and the driver both have, with the same arguments.
#define EITHER(runtime, driver, since, ...) \
  OneOf({RUNTIME(runtime, __VA_ARGS__), DRIVER(driver, , since, __VA_ARGS__)})
