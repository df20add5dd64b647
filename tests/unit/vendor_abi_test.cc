// Holds the shim's own types, constants and queries to the vendors' headers. Built once for CUDA
// and once for HIP, whose headers do not mix. test_vendor_headers.py checks the hooks.
#include <gtest/gtest.h>

#include <cstddef>

#include "../tools/same_abi.h"
#include "hooks/gpu/array_size.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#else
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#endif

#define EXPECT_FIELD(Ours, ours, Theirs, theirs)             \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  EXPECT_EQ(sizeof(Ours::ours), sizeof(Theirs::theirs))

namespace vramtrace::shim::gpu {
namespace {

template <typename Ours, typename Theirs>
bool Declares(Theirs theirs) {
  return SameAbi(static_cast<Ours*>(nullptr), theirs);
}

template <typename Flat, typename Solid>
void ExpectArrayDescriptors() {
  EXPECT_FIELD(ArrayDescriptor, height, Flat, Height);
  EXPECT_FIELD(ArrayDescriptor, format, Flat, Format);
  EXPECT_FIELD(ArrayDescriptor, channels, Flat, NumChannels);
  EXPECT_FIELD(Array3dDescriptor, depth, Solid, Depth);
  EXPECT_FIELD(Array3dDescriptor, format, Solid, Format);
  EXPECT_FIELD(Array3dDescriptor, channels, Solid, NumChannels);
  EXPECT_FIELD(Array3dDescriptor, flags, Solid, Flags);
}

template <typename TheirExtent, typename Pitched, typename Format, typename Buffer, typename Pool>
void ExpectRuntimeTypes() {
  EXPECT_FIELD(Extent, depth, TheirExtent, depth);
  EXPECT_FIELD(PitchedPointer, pitch, Pitched, pitch);
  EXPECT_FIELD(ChannelFormat, kind, Format, f);
  EXPECT_FIELD(ExternalBuffer, bytes, Buffer, size);
  EXPECT_FIELD(Properties, type, Pool, allocType);
  EXPECT_FIELD(Properties, location, Pool, location);
}

#ifdef __HIP_PLATFORM_AMD__

template <typename Theirs>
void ExpectPhysicalProperties() {
  if constexpr (requires { &Theirs::compressionType; }) {
    EXPECT_FIELD(EarlyHipProperties, location, Theirs, location);
    EXPECT_FIELD(EarlyHipProperties, type, Theirs, type);
  } else {
    EXPECT_FIELD(Properties, location, Theirs, location);
    EXPECT_EQ(offsetof(EarlyHipProperties, type), offsetof(Theirs, win32HandleMetaData));
  }
}

TEST(VendorAbi, HipTypes) {
  ExpectArrayDescriptors<HIP_ARRAY_DESCRIPTOR, HIP_ARRAY3D_DESCRIPTOR>();
  ExpectRuntimeTypes<hipExtent, hipPitchedPtr, hipChannelFormatDesc, hipExternalMemoryBufferDesc,
                     hipMemPoolProps>();
  ExpectPhysicalProperties<hipMemAllocationProp>();
  EXPECT_EQ(kHipErrorNoDevice, hipErrorNoDevice);
  EXPECT_EQ(kHipSignalMemory, hipMallocSignalMemory);
  EXPECT_EQ(kCaptureActive, hipStreamCaptureStatusActive);
  EXPECT_EQ(kLocationDevice, hipMemLocationTypeDevice);
  EXPECT_EQ(kAllocationPinned, hipMemAllocationTypePinned);
  EXPECT_EQ(kArrayLayered | kArrayCubemap, hipArrayLayered | hipArrayCubemap);
  EXPECT_EQ(kPerThreadStream, reinterpret_cast<Handle>(hipStreamPerThread));
}

TEST(VendorAbi, HipQueries) {
  EXPECT_TRUE(Declares<GetNumber>(decltype(&hipGetDevice){}));
  EXPECT_TRUE(Declares<GetNumber>(decltype(&hipGetDeviceCount){}));
  EXPECT_TRUE(Declares<GetNumber>(decltype(&hipRuntimeGetVersion){}));
  EXPECT_TRUE(Declares<GetPciAddress>(decltype(&hipDeviceGetPCIBusId){}));
  EXPECT_TRUE(Declares<GetStreamDevice>(decltype(&hipGetStreamDeviceId){}));
  EXPECT_TRUE(Declares<GetAddressRange>(decltype(&hipMemGetAddressRange){}));
  EXPECT_TRUE(Declares<GetProperties>(decltype(&hipMemGetAllocationPropertiesFromHandle){}));
  EXPECT_TRUE(Declares<GetCaptureInfo>(decltype(&hipStreamGetCaptureInfo_v2){}));
}

#else

template <typename Allocation, typename Node>
void ExpectNodes() {
  EXPECT_FIELD(AllocationNode, bytes, Allocation, bytesize);
  EXPECT_FIELD(AllocationNode, address, Allocation, dptr);
  EXPECT_EQ(sizeof(AllocationNode), sizeof(Allocation));
  EXPECT_FIELD(NodeParameters, allocation, Node, alloc);
  EXPECT_FIELD(NodeParameters, freed, Node, free);
  EXPECT_EQ(offsetof(NodeParameters, child_graph), offsetof(Node, graph.graph));
}

TEST(VendorAbi, CudaTypes) {
  ExpectArrayDescriptors<CUDA_ARRAY_DESCRIPTOR, CUDA_ARRAY3D_DESCRIPTOR>();
  ExpectRuntimeTypes<cudaExtent, cudaPitchedPtr, cudaChannelFormatDesc,
                     cudaExternalMemoryBufferDesc, cudaMemPoolProps>();
  ExpectNodes<CUDA_MEM_ALLOC_NODE_PARAMS, CUgraphNodeParams>();
  ExpectNodes<cudaMemAllocNodeParams, cudaGraphNodeParams>();
  EXPECT_FIELD(Properties, location, CUmemAllocationProp, location);
  EXPECT_FIELD(Properties, location, CUmemPoolProps, location);
  EXPECT_FIELD(ExternalBuffer, bytes, CUDA_EXTERNAL_MEMORY_BUFFER_DESC, size);
  EXPECT_FIELD(ExternalArray, levels, CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC, numLevels);
  EXPECT_FIELD(ExternalRuntimeArray, extent, cudaExternalMemoryMipmappedArrayDesc, extent);
  EXPECT_FIELD(ExternalRuntimeArray, levels, cudaExternalMemoryMipmappedArrayDesc, numLevels);
  EXPECT_FIELD(PointerAttributes, device, cudaPointerAttributes, device);
  EXPECT_GE(sizeof(PointerAttributes), sizeof(cudaPointerAttributes));
}

TEST(VendorAbi, CudaConstants) {
  EXPECT_EQ(kCuErrorNotInitialized, CUDA_ERROR_NOT_INITIALIZED);
  EXPECT_EQ(kCudaErrorInvalidValue, cudaErrorInvalidValue);
  EXPECT_EQ(kCudaErrorMemoryAllocation, cudaErrorMemoryAllocation);
  EXPECT_EQ(kCudaErrorInsufficientDriver, cudaErrorInsufficientDriver);
  EXPECT_EQ(kLegacyStream, reinterpret_cast<Handle>(CU_STREAM_LEGACY));
  EXPECT_EQ(kPerThreadStream, reinterpret_cast<Handle>(CU_STREAM_PER_THREAD));
  EXPECT_EQ(kLookUpPerThread, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  EXPECT_EQ(kLookUpPerThread, cudaEnablePerThreadDefaultStream);
  EXPECT_EQ(kCaptureActive, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  EXPECT_EQ(kCaptureInvalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
  EXPECT_EQ(kPointerDeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  EXPECT_EQ(kArrayLayered | kArrayCubemap, CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
  EXPECT_EQ(kArraySparse | kArrayDeferredMapping, cudaArraySparse | cudaArrayDeferredMapping);
  EXPECT_EQ(kLocationDevice, CU_MEM_LOCATION_TYPE_DEVICE);
  EXPECT_EQ(kLocationHost, CU_MEM_LOCATION_TYPE_HOST);
  EXPECT_EQ(kLocationHostNumaCurrent, CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
  EXPECT_EQ(kAllocationPinned, CU_MEM_ALLOCATION_TYPE_PINNED);
  EXPECT_EQ(kAllocationManaged, CU_MEM_ALLOCATION_TYPE_MANAGED);
  EXPECT_EQ(kChildGraphNode, CU_GRAPH_NODE_TYPE_GRAPH);
  EXPECT_EQ(kAllocationNode, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
  EXPECT_EQ(kFreeNode, cudaGraphNodeTypeMemFree);
}

TEST(VendorAbi, CudaQueries) {
  EXPECT_TRUE(Declares<GetNumber>(PFN_cuCtxGetDevice_v2000{}));
  EXPECT_TRUE(Declares<GetNumber>(decltype(&cudaGetDevice){}));
  EXPECT_TRUE(Declares<GetCurrentContext>(PFN_cuCtxGetCurrent_v4000{}));
  EXPECT_TRUE(Declares<GetPrimaryContextState>(PFN_cuDevicePrimaryCtxGetState_v7000{}));
  EXPECT_TRUE(Declares<GetUuid>(PFN_cuDeviceGetUuid_v9020{}));
  EXPECT_TRUE(Declares<GetUuid>(PFN_cuDeviceGetUuid_v11040{}));
  EXPECT_TRUE(Declares<GetNumber>(PFN_cuDriverGetVersion_v2020{}));
  EXPECT_TRUE(Declares<GetNumber>(decltype(&cudaDriverGetVersion){}));
  EXPECT_TRUE(Declares<GetCaptureInfoWithEdges>(PFN_cuStreamGetCaptureInfo_v12030{}));
  EXPECT_TRUE(Declares<GetAddressRange>(PFN_cuMemGetAddressRange_v3020{}));
  EXPECT_TRUE(Declares<GetPointerAttribute>(PFN_cuPointerGetAttribute_v4000{}));
  EXPECT_TRUE(Declares<GetPointerAttributes>(decltype(&cudaPointerGetAttributes){}));
  EXPECT_TRUE(Declares<GetProperties>(PFN_cuMemGetAllocationPropertiesFromHandle_v10020{}));
  EXPECT_TRUE(Declares<GetAllocationNode>(PFN_cuGraphMemAllocNodeGetParams_v11040{}));
  EXPECT_TRUE(Declares<GetCaptureInfo>(PFN_cuStreamGetCaptureInfo_v11030{}));
  EXPECT_TRUE(Declares<GetCaptureInfoWithEdges>(decltype(&cudaStreamGetCaptureInfo){}));
}

TEST(VendorAbi, AnotherSignatureIsNoticed) {
  EXPECT_FALSE(Declares<GetCaptureInfo>(decltype(&cudaStreamGetCaptureInfo){}));
  EXPECT_FALSE(Declares<GetCaptureInfoWithEdges>(PFN_cuStreamGetCaptureInfo_v11030{}));
  EXPECT_FALSE(Declares<int(uint32_t*, size_t)>(PFN_cuMemAlloc_v3020{}));
  EXPECT_FALSE(Declares<int(Address*, uint32_t)>(PFN_cuMemAlloc_v3020{}));
}

uint64_t Bytes(CUarray_format format, Extent extent, unsigned flags = 0, unsigned levels = 1) {
  return ArraySize{ArrayFormat::Of(format, 2), extent, flags, levels}.Bytes();
}

TEST(ArraySize, FollowsTheFormat) {
  EXPECT_EQ(Bytes(CU_AD_FORMAT_HALF, {10, 0, 0}), 10 * 2 * 2);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_SIGNED_INT32, {10, 3, 2}), 60 * 4 * 2);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_UNORM_INT8X2, {10, 0, 0}), 10 * 2);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_SNORM_INT8X1, {10, 0, 0}), 10);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_SNORM_INT16X4, {10, 0, 0}), 10 * 8);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_NV12, {16, 16, 0}), 384);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_BC1_UNORM, {5, 4, 0}), 2 * 8);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_BC7_UNORM_SRGB, {8, 8, 0}), 4 * 16);
  EXPECT_EQ(ArrayFormat::Of({{8, 8, 8, 8}, cudaChannelFormatKindUnsignedBlockCompressed1}).bits, 4);
  EXPECT_EQ(ArrayFormat::Of({{16, 16, 0, 0}, cudaChannelFormatKindFloat}).bits, 32);
}

// test_vendor_headers.py builds this file with the newest headers too.
#if CUDA_VERSION >= 13050
TEST(VendorAbi, LocalityDomain) {
  EXPECT_EQ(kLocationLocalityDomain, CU_MEM_LOCATION_TYPE_DEVICE_LOCALITY_DOMAIN);
  EXPECT_EQ(kLocationLocalityDomain, cudaMemLocationTypeDeviceLocalityDomain);
  EXPECT_EQ(offsetof(Location, id), offsetof(CUmemLocation, localized.deviceId));
  EXPECT_EQ(sizeof(CUmemLocation{}.localized.deviceId), 1);
}

TEST(ArraySize, FollowsTheSamplingOfYuv) {
  EXPECT_EQ(Bytes(CU_AD_FORMAT_UINT8_PACKED_422, {4, 4, 0}), 32);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_UINT8_SEMIPLANAR_420, {4, 4, 0}), 24);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_UINT16_SEMIPLANAR_422, {4, 4, 0}), 64);
  EXPECT_EQ(Bytes(CU_AD_FORMAT_UINT16_PLANAR_444, {4, 4, 0}), 96);
  EXPECT_EQ(ArrayFormat::Of({{8, 8, 8, 8}, cudaChannelFormatKindUnsigned8Packed422}).bits, 16);
  EXPECT_EQ(ArrayFormat::Of({{8, 8, 8, 0}, cudaChannelFormatKindUnsigned8Planar420}).bits, 12);
}
#endif

TEST(ArraySize, LevelsHalveSidesButNotLayers) {
  constexpr CUarray_format kByte = CU_AD_FORMAT_UNORM_INT8X1;
  EXPECT_EQ(Bytes(kByte, {8, 2, 4}, 0, 99), 64 + 8 + 2 + 1);
  EXPECT_EQ(Bytes(kByte, {4, 4, 6}, CUDA_ARRAY3D_CUBEMAP, 2), 6 * (16 + 4));
  EXPECT_EQ(Bytes(kByte, {2, 0, 64}, CUDA_ARRAY3D_LAYERED, 99), 64 * (2 + 1));
  EXPECT_EQ(Bytes(kByte, {4, 4, 0}, 0, 0), 16);
  EXPECT_EQ(Bytes(kByte, {4, 4, 0}, CUDA_ARRAY3D_SPARSE), 0);
}

#endif

}  // namespace
}  // namespace vramtrace::shim::gpu
