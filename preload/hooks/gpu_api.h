// The vendors' functions that the shim hooks or calls, declared without the vendors' headers.
// tests/unit/vendor_abi_test.cc holds these declarations to those headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vramtrace::shim::api {

inline constexpr int kSuccess = 0;

// cudaMalloc and hipMalloc, and their kin.
using Malloc = int(void** address, size_t bytes);
using Free = int(void* address);
using GetDevice = int(int* device);

using CuMemAlloc = int(uint64_t* address, size_t bytes);
using CuMemFree = int(uint64_t address);
using CuGetProcAddress = int(const char* name, void** function, int version, uint64_t flags);
using CuGetProcAddressV2 = int(const char* name, void** function, int version, uint64_t flags,
                               void* status);

inline constexpr int kCuErrorNotInitialized = 3;
inline constexpr int kCudaErrorInvalidValue = 1;
inline constexpr int kCudaErrorMemoryAllocation = 2;
inline constexpr int kCudaErrorInsufficientDriver = 35;
inline constexpr int kHipErrorNoDevice = 100;

}  // namespace vramtrace::shim::api
