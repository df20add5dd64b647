// libcudart: memory. Copies and fills are real.
#include <cstring>

#include "runtime_state.h"

using simgpu::EnterContext;
using simgpu::Report;

cudaError_t cudaMalloc(void** address, size_t bytes) {
  if (const cudaError_t error = EnterContext()) return error;
  if (address == nullptr) return Report(cudaErrorInvalidValue);
  *address = nullptr;
  if (bytes == 0) return cudaSuccess;
  return Report(SIMGPU_DRIVER(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(address), bytes));
}

cudaError_t cudaFree(void* address) {
  if (const cudaError_t error = EnterContext()) return error;
  return Report(SIMGPU_DRIVER(cuMemFree, reinterpret_cast<CUdeviceptr>(address)));
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned int flags) {
  if (const cudaError_t error = EnterContext()) return error;
  return Report(SIMGPU_DRIVER(cuMemHostAlloc, address, bytes, flags));
}

cudaError_t cudaFreeHost(void* address) { return Report(SIMGPU_DRIVER(cuMemFreeHost, address)); }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  if (const cudaError_t error = EnterContext()) return error;
  return Report(SIMGPU_DRIVER(cuMemGetInfo, free, total));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  *attributes = {};
  const auto pointer = reinterpret_cast<CUdeviceptr>(address);
  // An address that the driver does not know keeps type 0, which means unregistered.
  SIMGPU_DRIVER(cuPointerGetAttribute, &attributes->type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                pointer);
  SIMGPU_DRIVER(cuPointerGetAttribute, &attributes->device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                pointer);
  if (attributes->type != cudaMemoryTypeUnregistered)
    attributes->devicePointer = const_cast<void*>(address);
  if (attributes->type != cudaMemoryTypeDevice)
    attributes->hostPointer = const_cast<void*>(address);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  if (bytes > 0) std::memmove(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaMemset(void* address, int value, size_t bytes) {
  if (bytes > 0) std::memset(address, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t /*stream*/) {
  return cudaMemset(address, value, bytes);
}
