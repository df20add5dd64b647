// Holds the shim's own declarations to the vendors' headers. Built once for CUDA and once for HIP,
// whose headers do not mix.
#include <gtest/gtest.h>

#include <type_traits>

#include "hooks/gpu_api.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#else
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#endif

namespace vramtrace::shim::api {
namespace {

template <typename Ours, typename Theirs>
constexpr bool PassedAlike() {
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs>) {
    return false;
  } else if constexpr (!std::is_pointer_v<Ours>) {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_floating_point_v<Theirs>;
  } else if constexpr (std::is_same_v<Ours, void*>) {
    return true;  // We only pass it on.
  } else {
    return PassedAlike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  }
}

template <typename Result, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool SameAbi(Result (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  return PassedAlike<Result, TheirResult>() && (PassedAlike<Ours, Theirs>() && ...);
}

template <typename Ours, typename Theirs>
constexpr bool kSameAbi = SameAbi(static_cast<Ours*>(nullptr), Theirs{});

#ifdef __HIP_PLATFORM_AMD__

// hipMalloc has template overloads; this picks the exported function, or fails to compile.
using HipMalloc = decltype(static_cast<hipError_t (*)(void**, size_t)>(&::hipMalloc));

TEST(VendorAbi, Hip) {
  EXPECT_TRUE((kSameAbi<Malloc, HipMalloc>));
  EXPECT_TRUE((kSameAbi<Free, decltype(&hipFree)>));
  EXPECT_TRUE((kSameAbi<GetDevice, decltype(&hipGetDevice)>));
  EXPECT_EQ(kHipErrorNoDevice, hipErrorNoDevice);
}

#else

TEST(VendorAbi, CudaRuntime) {
  EXPECT_TRUE((kSameAbi<Malloc, decltype(&cudaMalloc)>));
  EXPECT_TRUE((kSameAbi<Free, decltype(&cudaFree)>));
  EXPECT_TRUE((kSameAbi<GetDevice, decltype(&cudaGetDevice)>));
  EXPECT_EQ(kCudaErrorInvalidValue, cudaErrorInvalidValue);
  EXPECT_EQ(kCudaErrorMemoryAllocation, cudaErrorMemoryAllocation);
  EXPECT_EQ(kCudaErrorInsufficientDriver, cudaErrorInsufficientDriver);
}

// Each typedef is named for the version at which the hook's row begins.
TEST(VendorAbi, CudaDriver) {
  EXPECT_TRUE((kSameAbi<CuMemAlloc, PFN_cuMemAlloc_v3020>));
  EXPECT_TRUE((kSameAbi<CuMemFree, PFN_cuMemFree_v3020>));
  EXPECT_TRUE((kSameAbi<GetDevice, PFN_cuCtxGetDevice_v2000>));
  EXPECT_TRUE((kSameAbi<CuGetProcAddress, PFN_cuGetProcAddress_v11030>));
  EXPECT_TRUE((kSameAbi<CuGetProcAddressV2, PFN_cuGetProcAddress_v12000>));
  EXPECT_FALSE((kSameAbi<CuMemAlloc, int (*)(unsigned int*, size_t)>));
  EXPECT_EQ(kCuErrorNotInitialized, CUDA_ERROR_NOT_INITIALIZED);
}

#endif

}  // namespace
}  // namespace vramtrace::shim::api
