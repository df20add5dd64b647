// libamdhip64: virtual memory, which is on devices only.
#include "core/virtual_memory.h"

#include "hip/hip.h"

hipError_t hipMemGetAllocationGranularity(size_t* bytes, const hipMemAllocationProp* properties,
                                          hipMemAllocationGranularity_flags /*which*/) {
  return SIMGPU_RUN(properties != nullptr ? Give(bytes, kGranularity) : kInvalidValue);
}

hipError_t hipMemAddressReserve(void** address, size_t bytes, size_t alignment, void* /*hint*/,
                                Flags flags) {
  return SIMGPU_RUN(flags == 0 ? ReserveAddresses(address, bytes, alignment) : kInvalidValue);
}

hipError_t hipMemAddressFree(void* address, size_t bytes) {
  return SIMGPU_RUN(FreeAddresses(address, bytes));
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t* handle, size_t bytes,
                        const hipMemAllocationProp* any_layout, Flags flags) {
  const auto* properties = reinterpret_cast<const HipAllocationProperties*>(any_layout);
  if (properties == nullptr || properties->type != hipMemAllocationTypePinned ||
      properties->location.type != hipMemLocationTypeDevice || flags != 0) {
    return Report(kInvalidValue);
  }
  return SIMGPU_RUN(CreatePhysical(
      Out(handle), bytes, {LocationOf(properties->location), properties->requestedHandleType}));
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  return SIMGPU_RUN(ReleasePhysical(handle));
}

// Whatever its name says, it adds no reference.
hipError_t hipMemRetainAllocationHandle(hipMemGenericAllocationHandle_t* handle, void* address) {
  return SIMGPU_RUN(FindPhysical(Out(handle), address, /*retain=*/false));
}

hipError_t hipMemGetAllocationPropertiesFromHandle(hipMemAllocationProp* any_layout,
                                                   hipMemGenericAllocationHandle_t handle) {
  PhysicalProperties known{};
  if (const Status error = GetPhysicalProperties(handle, &known)) return Report(error);
  HipAllocationProperties given{};
  given.type = hipMemAllocationTypePinned;
  given.requestedHandleType = static_cast<hipMemAllocationHandleType>(known.handle_types);
  given.location = {hipMemLocationTypeDevice, known.location.id};
  return Report(Give(reinterpret_cast<HipAllocationProperties*>(any_layout), given));
}

hipError_t hipMemMap(void* address, size_t bytes, size_t offset,
                     hipMemGenericAllocationHandle_t handle, Flags flags) {
  return SIMGPU_RUN(offset == 0 && flags == 0 ? Map(address, bytes, 0, handle) : kInvalidValue);
}

// One mapping at a time.
hipError_t hipMemUnmap(void* address, size_t bytes) {
  const auto mapping = MemoryAround(address);
  return SIMGPU_RUN(mapping && mapping->bytes == bytes ? Unmap(address, bytes) : kInvalidValue);
}

hipError_t hipMemSetAccess(void* address, size_t bytes, const hipMemAccessDesc* access,
                           size_t count) {
  if (access == nullptr || count == 0) return Report(kInvalidValue);
  return SIMGPU_RUN(SetAccess(address, bytes, access->flags != hipMemAccessFlagsProtNone));
}
