// libcuda: memory shared with other processes and other APIs.
#include "core/sharing.h"

#include "core/pools.h"
#include "core/virtual_memory.h"
#include "driver/driver.h"

CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return Result(GetIpcHandle(handle, Address(address)));
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* address, CUipcMemHandle handle, unsigned int flags) {
  if (flags > CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) return CUDA_ERROR_INVALID_VALUE;
  return Result(OpenIpcHandle(Out(address), &handle));
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned int flags) {
  return cuIpcOpenMemHandle_v2(address, handle, flags);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return Result(CloseIpcHandle(Address(address)));
}

CUresult cuMemPoolExportToShareableHandle(void* descriptor, CUmemoryPool pool,
                                          CUmemAllocationHandleType type, Flags /*flags*/) {
  return Result(ExportPool(descriptor, pool, type));
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* descriptor,
                                            CUmemAllocationHandleType type, Flags /*flags*/) {
  return Result(ImportPool(Out(pool), descriptor, type));
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* ticket, CUdeviceptr address) {
  return Result(ExportPoolPointer(ticket, Address(address)));
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool,
                                CUmemPoolPtrExportData* ticket) {
  return Result(ImportPoolPointer(Out(address), pool, ticket));
}

CUresult cuMemExportToShareableHandle(void* descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, Flags /*flags*/) {
  return Result(ExportPhysical(descriptor, Address(handle), type));
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* descriptor,
                                        CUmemAllocationHandleType type) {
  return Result(ImportPhysical(Out(handle), descriptor, type));
}

CUresult cuImportExternalMemory(CUexternalMemory* memory,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC* source) {
  if (source == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (source->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD) return CUDA_ERROR_NOT_SUPPORTED;
  return Result(ImportExternalMemory(Out(memory), source->handle.fd, source->size));
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr* address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC* part) {
  if (part == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(MapExternalBuffer(Out(address), memory, part->offset, part->size));
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory) {
  return Result(DestroyExternalMemory(memory));
}
