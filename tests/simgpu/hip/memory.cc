// libamdhip64: linear, managed and pinned memory, which any of its free functions will take.
#include <cstring>

#include "core/capture.h"
#include "core/machine.h"
#include "core/virtual_memory.h"
#include "hip/hip.h"

namespace {

Status AllocateOrNull(void** address, size_t bytes, Place::Kind kind, Origin origin) {
  if (const Status error = CheckUnsafeCall()) return error;
  if (const Status error = Give(address, nullptr); error != kOk || bytes == 0) return error;
  return Allocate(address, {bytes, {kind, CurrentDevice()}, origin, TopContext()});
}

Status AllocateOnDevice(void** address, size_t bytes) {
  return AllocateOrNull(address, bytes, Place::kDevice, Origin::kLinear);
}

Status AllocatePinned(void** address, size_t bytes) {
  return AllocateOrNull(address, bytes, Place::kPinned, Origin::kHost);
}

Status AllocatePitched(void** address, size_t* pitch, size_t width, size_t rows) {
  if (pitch == nullptr) return kInvalidValue;
  if (width > 0 && rows > 0) *pitch = PitchFor(width);
  return AllocateOnDevice(address, Times(PitchFor(width), rows));
}

Status FreeAny(void* address) {
  if (const Status error = CheckUnsafeCall()) return error;
  if (address == nullptr) return kOk;
  return Free(address, {Origin::kLinear, Origin::kManaged, Origin::kHost, Origin::kPool,
                        Origin::kGraph, Origin::kExternal});
}

Status GiveInfo(size_t* free, size_t* total) {
  const auto lock = Lock();
  Give(free, FreeBytes(CurrentDevice()));
  Give(total, Capacity());
  return kOk;
}

}  // namespace

hipError_t hipMalloc(void** address, size_t bytes) {
  return SIMGPU_RUN(AllocateOnDevice(address, bytes));
}

hipError_t hipExtMallocWithFlags(void** address, size_t bytes, unsigned int flags) {
  constexpr unsigned kLastFlag = SIMGPU_ROCM == 5 ? hipMallocSignalMemory : 4;
  if (flags == hipMallocSignalMemory) {
    return SIMGPU_RUN(bytes == sizeof(uint64_t) ? AllocatePinned(address, bytes) : kInvalidValue);
  }
  return SIMGPU_RUN(flags <= kLastFlag ? AllocateOnDevice(address, bytes) : kInvalidValue);
}

hipError_t hipMallocManaged(void** address, size_t bytes, unsigned int flags) {
  if (bytes == 0 || (flags != hipMemAttachGlobal && flags != hipMemAttachHost)) {
    return Report(kInvalidValue);
  }
  return SIMGPU_RUN(AllocateOrNull(address, bytes, Place::kManaged, Origin::kManaged));
}

hipError_t hipMallocPitch(void** address, size_t* pitch, size_t width, size_t height) {
  return SIMGPU_RUN(AllocatePitched(address, pitch, width, height));
}

// In ROCm 5 an interposer sees the inner call too, here and in hipMemAllocHost.
hipError_t hipMemAllocPitch(hipDeviceptr_t* address, size_t* pitch, size_t width, size_t height,
                            unsigned int element_bytes) {
  const bool valid = element_bytes == 4 || element_bytes == 8 || element_bytes == 16;
  if (!valid || width == 0 || height == 0) return Report(kInvalidValue);
  return hipMallocPitch(address, pitch, width, height);
}

hipError_t hipMalloc3D(hipPitchedPtr* block, hipExtent extent) {
  if (block == nullptr) return Report(kInvalidValue);
  *block = {nullptr, 0, extent.width, extent.height};
  return SIMGPU_RUN(AllocatePitched(&block->ptr, &block->pitch, extent.width,
                                    Times(extent.height, extent.depth)));
}

hipError_t hipHostMalloc(void** address, size_t bytes, unsigned int flags) {
  constexpr unsigned kExclusive = hipHostMallocCoherent | hipHostMallocNonCoherent;
  return SIMGPU_RUN((flags & kExclusive) != kExclusive ? AllocatePinned(address, bytes)
                                                       : kInvalidValue);
}

hipError_t hipHostAlloc(void** address, size_t bytes, unsigned int /*flags*/) {
  return SIMGPU_RUN(AllocatePinned(address, bytes));
}

hipError_t hipMallocHost(void** address, size_t bytes) {
  return SIMGPU_RUN(AllocatePinned(address, bytes));
}

hipError_t hipMemAllocHost(void** address, size_t bytes) {
  return hipHostMalloc(address, bytes, 0);
}

hipError_t hipFree(void* address) { return SIMGPU_RUN(FreeAny(address)); }
hipError_t hipHostFree(void* address) { return SIMGPU_RUN(FreeAny(address)); }
hipError_t hipFreeHost(void* address) { return SIMGPU_RUN(FreeAny(address)); }

hipError_t hipHostRegister(void* address, size_t bytes, unsigned int /*flags*/) {
  return SIMGPU_RUN(Register(address, bytes, *TopContext()));
}

hipError_t hipHostUnregister(void* address) {
  if (address == nullptr) return Report(kInvalidValue);
  return SIMGPU_RUN(Free(address, {Origin::kRegistered}) == kOk ? kOk : kNotRegistered);
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) { return SIMGPU_RUN(GiveInfo(free, total)); }

hipError_t hipMemGetAddressRange(hipDeviceptr_t* start, size_t* bytes, hipDeviceptr_t address) {
  const auto memory = MemoryAround(address);
  if (!memory) return Report(hipErrorNotFound);
  Give(start, memory->address);
  return Report(Give(bytes, memory->bytes));
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  const auto memory = MemoryAround(address);
  if (attributes == nullptr || !memory) return Report(kInvalidValue);
  const bool pinned = memory->place.kind == Place::kPinned;
  const bool managed = memory->place.kind == Place::kManaged;
  // ROCm 6 gave 0 to unregistered memory, and moved the other types up.
  const int type = (pinned ? hipMemoryTypeHost : hipMemoryTypeDevice) + (SIMGPU_ROCM == 5 ? 0 : 1);
  void* pointer = const_cast<void*>(address);
  *attributes = {static_cast<hipMemoryType>(type),      memory->place.device, pointer,
                 pinned || managed ? pointer : nullptr, managed ? 1 : 0,      0};
  return Report(kOk);
}

SIMGPU_SPT(hipMemcpy, (void* to, const void* from, size_t bytes, hipMemcpyKind),
           Enqueue({nullptr, kPerThread}, [=] { std::memmove(to, from, bytes); }))
SIMGPU_SPT(hipMemcpyAsync,
           (void* to, const void* from, size_t bytes, hipMemcpyKind, hipStream_t stream),
           Enqueue({stream, kPerThread}, [=] { std::memmove(to, from, bytes); }))
SIMGPU_SPT(hipMemset, (void* to, int value, size_t bytes),
           Enqueue({nullptr, kPerThread}, [=] { std::memset(to, value, bytes); }))
SIMGPU_SPT(hipMemsetAsync, (void* to, int value, size_t bytes, hipStream_t stream),
           Enqueue({stream, kPerThread}, [=] { std::memset(to, value, bytes); }))
