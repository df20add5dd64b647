// libcuda: virtual memory.
#include "core/virtual_memory.h"

#include "driver/driver.h"

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*which*/) {
  return Result(properties != nullptr ? Give(bytes, kGranularity) : kInvalidValue);
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment,
                             CUdeviceptr /*hint*/, Flags flags) {
  return Result(flags == 0 ? ReserveAddresses(Out(address), bytes, alignment) : kInvalidValue);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return Result(FreeAddresses(Address(address), bytes));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, Flags flags) {
  if (properties == nullptr || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED || flags != 0) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return Result(CreatePhysical(
      Out(handle), bytes, {LocationOf(properties->location), properties->requestedHandleTypes}));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return Result(ReleasePhysical(Address(handle)));
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return Result(FindPhysical(Out(handle), address, /*retain=*/true));
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  PhysicalProperties known{};
  if (const Status error = GetPhysicalProperties(Address(handle), &known)) return Result(error);
  CUmemAllocationProp given{};
  given.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  given.requestedHandleTypes = static_cast<CUmemAllocationHandleType>(known.handle_types);
  given.location = {static_cast<CUmemLocationType>(known.location.type), known.location.id};
  return Result(Give(properties, given));
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, Flags flags) {
  return Result(flags == 0 ? Map(Address(address), bytes, offset, Address(handle)) : kInvalidValue);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return Result(Unmap(Address(address), bytes));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* access,
                        size_t count) {
  if (access == nullptr || count == 0) return CUDA_ERROR_INVALID_VALUE;
  return Result(SetAccess(Address(address), bytes, access->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE));
}
