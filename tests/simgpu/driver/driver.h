// What the files of libcuda.so.1 share. Functions that none defines are stubs: see stubs.cmake.
//
// They are built against CUDA 12's header, with every version of a function under the name that it
// is exported by. What CUDA 13 adds is declared where it is defined.
#pragma once

#define __CUDA_API_VERSION_INTERNAL  // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>

#include "both_streams.h"
#include "core/contexts.h"
#include "core/machine.h"

namespace simgpu {

using Flags = unsigned long long;  // NOLINT(google-runtime-int)

inline CUresult Result(Status status) { return static_cast<CUresult>(status); }

// The thread's context, or why it has none.
CUresult Enter(Context** context);

}  // namespace simgpu

#define SIMGPU_PTSZ(name, ...) SIMGPU_TWINS(CUresult, name, name##_ptsz, __VA_ARGS__)
#define SIMGPU_PTDS(name, ...) SIMGPU_TWINS(CUresult, name, name##_ptds, __VA_ARGS__)

// Every file here defines exports, which are global, in terms of the core.
using namespace simgpu;  // NOLINT(google-build-using-namespace)
