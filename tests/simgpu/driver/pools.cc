// libcuda: stream-ordered allocation and pools.
#include "core/pools.h"

#include "driver/driver.h"

SIMGPU_PTSZ(cuMemAllocAsync, (CUdeviceptr * address, size_t bytes, CUstream stream),
            AllocateAsync(Out(address), bytes, std::nullopt, {stream, kPerThread}))
SIMGPU_PTSZ(cuMemAllocFromPoolAsync,
            (CUdeviceptr * address, size_t bytes, CUmemoryPool pool, CUstream stream),
            AllocateAsync(Out(address), bytes, pool, {stream, kPerThread}))
SIMGPU_PTSZ(cuMemFreeAsync, (CUdeviceptr address, CUstream stream),
            FreeAsync(Address(address), {stream, kPerThread},
                      {Origin::kPool, Origin::kGraph, Origin::kLinear}))

extern "C" {

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  if (properties == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const PoolKey key{LocationOf(properties->location), properties->allocType};
  return Result(CreatePool(Out(pool), key, properties->handleTypes, properties->maxSize));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) { return Result(DestroyPool(pool)); }
CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) { return Result(TrimPool(pool, bytes)); }

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return Result(GetPoolAttribute(pool, attribute, value));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  return Result(SetPoolAttribute(pool, attribute, value));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  return Result(GetDefaultPool(Out(pool), DevicePoolKey(device)));
}

CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return Result(GetCurrentPool(Out(pool), DevicePoolKey(device)));
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return Result(SetCurrentPool(pool, DevicePoolKey(device)));
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location,
                                CUmemAllocationType type) {
  if (location == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(GetDefaultPool(Out(pool), {LocationOf(*location), type}));
}

CUresult cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  if (location == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(GetCurrentPool(Out(pool), {LocationOf(*location), type}));
}

CUresult cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  if (location == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(SetCurrentPool(pool, {LocationOf(*location), type}));
}
}
