// Lets one source serve CUDA's runtime and, with -DHIP, HIP.
#pragma once

#ifdef HIP
#include "hip/rocm6.h"
#define API(name) hip##name
#define DEVICE(index) "hip:" #index
#else
#include <cuda.h>
#include <cuda_runtime_api.h>
#define API(name) cuda##name
#define DEVICE(index) "cuda:" #index
#endif
