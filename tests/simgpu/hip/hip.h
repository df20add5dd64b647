// What the files of libamdhip64 share. SIMGPU_ROCM is the release that it stands in for, 5 or 6.
//
// HIP has no contexts to speak of, so each device's memory belongs to its primary one.
#pragma once

#include "both_streams.h"
#include "core/contexts.h"
#include "hip/rocm6.h"

namespace simgpu {

using Flags = unsigned long long;  // NOLINT(google-runtime-int)

int CurrentDevice();

// Makes the context of the thread's device current.
Status Enter();

// As before ROCm 7, every call overwrites the last error, even one that succeeds.
hipError_t Report(int status);

}  // namespace simgpu

// The whole of a function: evaluates the expression on the thread's device, and reports its status.
#define SIMGPU_RUN(...) Report(Enter() == kOk ? (__VA_ARGS__) : kNoDevice)

// ROCm 6 has a twin of these functions for programs built with a default stream for each thread.
#if SIMGPU_ROCM >= 6
#define SIMGPU_SPT(name, parameters, ...) \
  SIMGPU_TWINS(hipError_t, name, name##_spt, parameters, SIMGPU_RUN(__VA_ARGS__))
#else
#define SIMGPU_SPT(name, parameters, ...) \
  hipError_t name parameters {            \
    constexpr bool kPerThread = false;    \
    return SIMGPU_RUN(__VA_ARGS__);       \
  }
#endif

// Every file here defines exports, which are global, in terms of the core.
using namespace simgpu;  // NOLINT(google-build-using-namespace)
