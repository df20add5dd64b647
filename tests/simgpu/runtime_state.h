// What the parts of the simulated CUDA runtime share. Like NVIDIA's, it reaches the driver only
// through dlopen, one dlsym and cuGetProcAddress.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#pragma GCC visibility push(hidden)

namespace simgpu {

// Null if there is no driver, or it has no such function.
void* DriverFunction(const char* name, int version);

// Makes the thread's device current, initialising it if need be.
cudaError_t EnterContext();

// Keeps a failure as the thread's last error. Driver and runtime codes coincide.
cudaError_t Report(int status);

}  // namespace simgpu

#pragma GCC visibility pop

// Calls a driver function by its base name, with the signature that this header gives it.
#define SIMGPU_DRIVER(name, ...)                                                   \
  [&] {                                                                            \
    static const auto call =                                                       \
        reinterpret_cast<decltype(&(name))>(simgpu::DriverFunction(#name, 12000)); \
    return call != nullptr ? static_cast<cudaError_t>(call(__VA_ARGS__))           \
                           : cudaErrorInsufficientDriver;                          \
  }()
