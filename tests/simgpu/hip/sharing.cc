// libamdhip64: memory shared with other processes and other APIs.
#include "core/sharing.h"

#include "core/pools.h"
#include "core/virtual_memory.h"
#include "hip/hip.h"

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* address) {
  return SIMGPU_RUN(GetIpcHandle(handle, address));
}

hipError_t hipIpcOpenMemHandle(void** address, hipIpcMemHandle_t handle, unsigned int flags) {
  return SIMGPU_RUN(flags == kHipLazyPeerAccess ? OpenIpcHandle(address, &handle) : kInvalidValue);
}

hipError_t hipIpcCloseMemHandle(void* address) { return SIMGPU_RUN(CloseIpcHandle(address)); }

hipError_t hipMemPoolExportToShareableHandle(void* descriptor, hipMemPool_t pool,
                                             hipMemAllocationHandleType type, unsigned int) {
  return SIMGPU_RUN(ExportPool(descriptor, pool, type));
}

hipError_t hipMemPoolImportFromShareableHandle(hipMemPool_t* pool, void* descriptor,
                                               hipMemAllocationHandleType type, unsigned int) {
  return SIMGPU_RUN(ImportPool(Out(pool), descriptor, type));
}

hipError_t hipMemPoolExportPointer(hipMemPoolPtrExportData* ticket, void* address) {
  return SIMGPU_RUN(ExportPoolPointer(ticket, address));
}

hipError_t hipMemPoolImportPointer(void** address, hipMemPool_t pool,
                                   hipMemPoolPtrExportData* ticket) {
  return SIMGPU_RUN(ImportPoolPointer(address, pool, ticket));
}

hipError_t hipMemExportToShareableHandle(void* descriptor, hipMemGenericAllocationHandle_t handle,
                                         hipMemAllocationHandleType type, Flags /*flags*/) {
  return SIMGPU_RUN(ExportPhysical(descriptor, handle, type));
}

hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t* handle,
                                           void* descriptor, hipMemAllocationHandleType type) {
  return SIMGPU_RUN(ImportPhysical(Out(handle), descriptor, type));
}

hipError_t hipImportExternalMemory(hipExternalMemory_t* memory,
                                   const hipExternalMemoryHandleDesc* source) {
  if (source == nullptr) return Report(kInvalidValue);
  if (source->type != hipExternalMemoryHandleTypeOpaqueFd) return Report(kNotSupported);
  return SIMGPU_RUN(ImportExternalMemory(memory, source->handle.fd, source->size));
}

hipError_t hipExternalMemoryGetMappedBuffer(void** address, hipExternalMemory_t memory,
                                            const hipExternalMemoryBufferDesc* part) {
  if (part == nullptr || part->flags != 0) return Report(kInvalidValue);
  return SIMGPU_RUN(MapExternalBuffer(address, memory, part->offset, part->size));
}

hipError_t hipDestroyExternalMemory(hipExternalMemory_t memory) {
  return SIMGPU_RUN(DestroyExternalMemory(memory));
}
