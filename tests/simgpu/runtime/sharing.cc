// libcudart: memory shared with other processes and other APIs.
#include <bit>

#include "runtime/runtime.h"

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* address) {
  return SIMGPU_FORWARD(cuIpcGetMemHandle, 4010, handle, address);
}

cudaError_t cudaIpcOpenMemHandle(void** address, cudaIpcMemHandle_t handle, unsigned int flags) {
  return SIMGPU_FORWARD(cuIpcOpenMemHandle, 11000, address, std::bit_cast<CUipcMemHandle>(handle),
                        flags);
}

cudaError_t cudaIpcCloseMemHandle(void* address) {
  return SIMGPU_FORWARD(cuIpcCloseMemHandle, 4010, address);
}

cudaError_t cudaMemPoolExportToShareableHandle(void* descriptor, cudaMemPool_t pool,
                                               cudaMemAllocationHandleType type,
                                               unsigned int flags) {
  return SIMGPU_FORWARD(cuMemPoolExportToShareableHandle, 11020, descriptor, pool, type, flags);
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* descriptor,
                                                 cudaMemAllocationHandleType type,
                                                 unsigned int flags) {
  return SIMGPU_FORWARD(cuMemPoolImportFromShareableHandle, 11020, pool, descriptor, type, flags);
}

cudaError_t cudaMemPoolExportPointer(cudaMemPoolPtrExportData* ticket, void* address) {
  return SIMGPU_FORWARD(cuMemPoolExportPointer, 11020, ticket, address);
}

cudaError_t cudaMemPoolImportPointer(void** address, cudaMemPool_t pool,
                                     cudaMemPoolPtrExportData* ticket) {
  return SIMGPU_FORWARD(cuMemPoolImportPointer, 11020, address, pool, ticket);
}

cudaError_t cudaImportExternalMemory(cudaExternalMemory_t* memory,
                                     const cudaExternalMemoryHandleDesc* source) {
  if (source == nullptr) return simgpu::Report(cudaErrorInvalidValue);
  const CUDA_EXTERNAL_MEMORY_HANDLE_DESC converted = {
      static_cast<CUexternalMemoryHandleType>(source->type),
      {source->handle.fd},
      source->size,
      source->flags,
      {}};
  return SIMGPU_FORWARD(cuImportExternalMemory, 10000, memory, &converted);
}

cudaError_t cudaExternalMemoryGetMappedBuffer(void** address, cudaExternalMemory_t memory,
                                              const cudaExternalMemoryBufferDesc* part) {
  if (part == nullptr) return simgpu::Report(cudaErrorInvalidValue);
  const CUDA_EXTERNAL_MEMORY_BUFFER_DESC converted = {part->offset, part->size, part->flags, {}};
  return SIMGPU_FORWARD(cuExternalMemoryGetMappedBuffer, 10000, address, memory, &converted);
}

cudaError_t cudaDestroyExternalMemory(cudaExternalMemory_t memory) {
  return SIMGPU_FORWARD(cuDestroyExternalMemory, 10000, memory);
}
