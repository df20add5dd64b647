// What the files of libcudart share. Like NVIDIA's, this runtime reaches the driver only through
// dlopen, one dlsym and cuGetProcAddress, and asks for each function's own version.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <type_traits>

#include "both_streams.h"

#pragma GCC visibility push(hidden)

namespace simgpu {

using Flags = unsigned long long;  // NOLINT(google-runtime-int)

// Null if there is no driver, or it has no such function.
void* DriverFunction(const char* name, int version, bool per_thread);

// Makes the thread's device current, initialising it if need be.
cudaError_t EnterContext();

// Keeps a failure as the thread's last error, which a later success does not clear.
cudaError_t Report(int status);

template <typename Call>
cudaError_t InContext(Call call) {
  const cudaError_t error = EnterContext();
  return error != cudaSuccess ? error : Report(call());
}

// The runtime's handles, enums and most of its structures are the driver's under other names.
template <typename To, typename From>
To AsDriverType(From value) {
  if constexpr (std::is_convertible_v<From, To>) {
    return value;
  } else if constexpr (std::is_enum_v<To>) {
    return static_cast<To>(value);
  } else {
    return reinterpret_cast<To>(value);
  }
}

// Driver and runtime codes coincide.
template <typename... Parameters, typename... Arguments>
cudaError_t CallDriver(CUresult (*function)(Parameters...), Arguments... arguments) {
  if (function == nullptr) return cudaErrorInsufficientDriver;
  return static_cast<cudaError_t>(function(AsDriverType<Parameters>(arguments)...));
}

}  // namespace simgpu

#pragma GCC visibility pop

#define SIMGPU_LOOK_UP(Pointer, name, version, per_thread)                            \
  [] {                                                                                \
    static const auto kept =                                                          \
        reinterpret_cast<Pointer>(simgpu::DriverFunction(name, version, per_thread)); \
    return kept;                                                                      \
  }()

// Calls a driver function, with the signature that it got in that version.
#define SIMGPU_DRIVER(name, version, ...)                                                          \
  simgpu::CallDriver(SIMGPU_LOOK_UP(PFN_##name##_v##version, #name, version, false) __VA_OPT__(, ) \
                         __VA_ARGS__)

// The same in the thread's context, reporting a failure.
#define SIMGPU_FORWARD(name, version, ...)                                                   \
  simgpu::InContext([&] {                                                                    \
    return simgpu::CallDriver(SIMGPU_LOOK_UP(PFN_##name##_v##version, #name, version, false) \
                                  __VA_OPT__(, ) __VA_ARGS__);                               \
  })

// The same inside SIMGPU_PTSZ, whose twin asks for the driver's twin.
#define SIMGPU_FORWARD_TWIN(name, version, ...)                                                    \
  simgpu::InContext([&] {                                                                          \
    return simgpu::CallDriver(SIMGPU_LOOK_UP(PFN_##name##_v##version, #name, version, kPerThread), \
                              __VA_ARGS__);                                                        \
  })

#define SIMGPU_PTSZ(name, ...) SIMGPU_TWINS(cudaError_t, name, name##_ptsz, __VA_ARGS__)
#define SIMGPU_PTDS(name, ...) SIMGPU_TWINS(cudaError_t, name, name##_ptds, __VA_ARGS__)
