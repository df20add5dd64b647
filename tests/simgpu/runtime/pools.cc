// libcudart: stream-ordered allocation and pools.
#include "runtime/runtime.h"

SIMGPU_PTSZ(cudaMallocAsync, (void** address, size_t bytes, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuMemAllocAsync, 11020, address, bytes, stream))
SIMGPU_PTSZ(cudaMallocFromPoolAsync,
            (void** address, size_t bytes, cudaMemPool_t pool, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuMemAllocFromPoolAsync, 11020, address, bytes, pool, stream))
SIMGPU_PTSZ(cudaFreeAsync, (void* address, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuMemFreeAsync, 11020, address, stream))

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return SIMGPU_FORWARD(cuMemPoolCreate, 11020, pool, properties);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  return SIMGPU_FORWARD(cuMemPoolDestroy, 11020, pool);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
  return SIMGPU_FORWARD(cuMemPoolTrimTo, 11020, pool, bytes);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return SIMGPU_FORWARD(cuMemPoolGetAttribute, 11020, pool, attribute, value);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return SIMGPU_FORWARD(cuMemPoolSetAttribute, 11020, pool, attribute, value);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return SIMGPU_FORWARD(cuDeviceGetDefaultMemPool, 11020, pool, device);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return SIMGPU_FORWARD(cuDeviceGetMemPool, 11020, pool, device);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return SIMGPU_FORWARD(cuDeviceSetMemPool, 11020, device, pool);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                                     cudaMemAllocationType type) {
  return SIMGPU_FORWARD(cuMemGetDefaultMemPool, 13000, pool, location, type);
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                              cudaMemAllocationType type) {
  return SIMGPU_FORWARD(cuMemGetMemPool, 13000, pool, location, type);
}

cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type,
                              cudaMemPool_t pool) {
  return SIMGPU_FORWARD(cuMemSetMemPool, 13000, location, type, pool);
}
#endif
