// libcudart: linear, managed and pinned memory, and copies.
#include <array>
#include <cstdint>

#include "runtime/runtime.h"

using simgpu::EnterContext;
using simgpu::Report;

namespace {

// The runtime answers a request for nothing by itself, with a null pointer.
template <typename Call>
cudaError_t AllocateUnlessEmpty(void** address, bool empty, Call call) {
  if (const cudaError_t error = EnterContext()) return error;
  if (address == nullptr) return Report(cudaErrorInvalidValue);
  *address = nullptr;
  return empty ? cudaSuccess : Report(call());
}

}  // namespace

cudaError_t cudaMalloc(void** address, size_t bytes) {
  return AllocateUnlessEmpty(address, bytes == 0,
                             [&] { return SIMGPU_DRIVER(cuMemAlloc, 3020, address, bytes); });
}

cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t height) {
  if (pitch == nullptr) return Report(cudaErrorInvalidValue);
  *pitch = 0;
  return AllocateUnlessEmpty(address, width == 0 || height == 0, [&] {
    return SIMGPU_DRIVER(cuMemAllocPitch, 3020, address, pitch, width, height, 4);
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* block, cudaExtent extent) {
  if (block == nullptr) return Report(cudaErrorInvalidValue);
  *block = {nullptr, 0, extent.width, extent.height};
  size_t rows = 0;
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) rows = SIZE_MAX;
  return AllocateUnlessEmpty(&block->ptr, extent.width == 0 || rows == 0, [&] {
    return SIMGPU_DRIVER(cuMemAllocPitch, 3020, &block->ptr, &block->pitch, extent.width, rows, 4);
  });
}

cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned int flags) {
  return SIMGPU_FORWARD(cuMemAllocManaged, 6000, address, bytes, flags);
}

cudaError_t cudaFree(void* address) { return SIMGPU_FORWARD(cuMemFree, 3020, address); }

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned int flags) {
  return SIMGPU_FORWARD(cuMemHostAlloc, 2020, address, bytes, flags);
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return SIMGPU_FORWARD(cuMemHostAlloc, 2020, address, bytes, 0);
}

cudaError_t cudaFreeHost(void* address) { return SIMGPU_FORWARD(cuMemFreeHost, 2000, address); }

cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned int flags) {
  return SIMGPU_FORWARD(cuMemHostRegister, 6050, address, bytes, flags);
}

cudaError_t cudaHostUnregister(void* address) {
  return SIMGPU_FORWARD(cuMemHostUnregister, 4000, address);
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* address, unsigned int flags) {
  return SIMGPU_FORWARD(cuMemHostGetDevicePointer, 3020, on_device, address, flags);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return SIMGPU_FORWARD(cuMemGetInfo, 3020, free, total);
}

// An address that the driver does not know keeps type 0, which means unregistered.
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  if (attributes == nullptr) return Report(cudaErrorInvalidValue);
  *attributes = {};
  int managed = 0;
  std::array wanted = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                       CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                       CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, 5> values = {&attributes->type, &attributes->device, &attributes->devicePointer,
                                 &attributes->hostPointer, &managed};
  const cudaError_t status = SIMGPU_DRIVER(cuPointerGetAttributes, 7000, wanted.size(),
                                           wanted.data(), values.data(), address);
  if (managed != 0) attributes->type = cudaMemoryTypeManaged;
  if (attributes->type == cudaMemoryTypeUnregistered) {
    attributes->hostPointer = const_cast<void*>(address);
  }
  return Report(status);
}

SIMGPU_PTDS(cudaMemcpy, (void* to, const void* from, size_t bytes, cudaMemcpyKind),
            SIMGPU_FORWARD_TWIN(cuMemcpy, 4000, to, from, bytes))
SIMGPU_PTSZ(cudaMemcpyAsync,
            (void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuMemcpyAsync, 4000, to, from, bytes, stream))
SIMGPU_PTSZ(cudaMemcpyPeerAsync,
            (void* to, int, const void* from, int, size_t bytes, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuMemcpyAsync, 4000, to, from, bytes, stream))
SIMGPU_PTDS(cudaMemset, (void* to, int value, size_t bytes),
            SIMGPU_FORWARD_TWIN(cuMemsetD8, 3020, to, value, bytes))
SIMGPU_PTSZ(cudaMemsetAsync, (void* to, int value, size_t bytes, cudaStream_t stream),
            SIMGPU_FORWARD_TWIN(cuMemsetD8Async, 3020, to, value, bytes, stream))
