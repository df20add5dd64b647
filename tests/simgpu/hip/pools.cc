// libamdhip64: stream-ordered allocation, and pools, which are on devices only.
#include "core/pools.h"

#include "core/blocks.h"
#include "hip/hip.h"

hipError_t hipMallocAsync(void** address, size_t bytes, hipStream_t stream) {
  return SIMGPU_RUN(AllocateAsync(address, bytes, std::nullopt, {stream, false}));
}

hipError_t hipMallocFromPoolAsync(void** address, size_t bytes, hipMemPool_t pool,
                                  hipStream_t stream) {
  return SIMGPU_RUN(AllocateAsync(address, bytes, pool, {stream, false}));
}

hipError_t hipFreeAsync(void* address, hipStream_t stream) {
  if (address == nullptr) return Report(kInvalidValue);
  return SIMGPU_RUN(FreeAsync(address, {stream, false},
                              {Origin::kPool, Origin::kGraph, Origin::kLinear, Origin::kManaged,
                               Origin::kHost, Origin::kExternal}));
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties) {
  if (properties == nullptr || properties->allocType != hipMemAllocationTypePinned ||
      properties->location.type != hipMemLocationTypeDevice) {
    return Report(kInvalidValue);
  }
  return SIMGPU_RUN(
      CreatePool(Out(pool), DevicePoolKey(properties->location.id), properties->handleTypes, 0));
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) { return SIMGPU_RUN(DestroyPool(pool)); }

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t bytes) {
  return SIMGPU_RUN(TrimPool(pool, bytes));
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  return SIMGPU_RUN(GetPoolAttribute(pool, attribute, value));
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value) {
  return SIMGPU_RUN(SetPoolAttribute(pool, attribute, value));
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int device) {
  return SIMGPU_RUN(GetDefaultPool(Out(pool), DevicePoolKey(device)));
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int device) {
  return SIMGPU_RUN(GetCurrentPool(Out(pool), DevicePoolKey(device)));
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t pool) {
  return SIMGPU_RUN(SetCurrentPool(pool, DevicePoolKey(device)));
}
