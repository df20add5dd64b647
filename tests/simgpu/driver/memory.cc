// libcuda: the memory that a context owns. Linear, managed and pinned memory, and arrays.
#include "core/arrays.h"
#include "core/blocks.h"
#include "core/capture.h"
#include "driver/driver.h"

namespace {

CUresult EnterToAllocate(Context** context) {
  if (const CUresult error = Enter(context)) return error;
  return Result(CheckUnsafeCall());
}

CUresult AllocateInContext(void** address, size_t bytes, Place::Kind kind, Origin origin) {
  Context* context = nullptr;
  if (const CUresult error = EnterToAllocate(&context)) return error;
  return Result(Allocate(address, {bytes, {kind, context->device}, origin, context}));
}

CUresult FreeUnlessNull(void* address, std::initializer_list<Origin> origins) {
  if (address == nullptr) return CUDA_SUCCESS;
  if (const Status error = CheckUnsafeCall()) return Result(error);
  return Result(Free(address, origins));
}

template <typename Descriptor>
CUresult MakeArray(CUarray* array, const Descriptor* descriptor,
                   ArrayShape (*shape_of)(const Descriptor&)) {
  Context* context = nullptr;
  if (const CUresult error = EnterToAllocate(&context)) return error;
  if (descriptor == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(CreateArray(Out(array), shape_of(*descriptor)));
}

CUresult GiveRequirements(CUDA_ARRAY_MEMORY_REQUIREMENTS* requirements, Handle array) {
  if (requirements == nullptr) return CUDA_ERROR_INVALID_VALUE;
  requirements->alignment = 64 << 10;
  return Result(GetRequiredBytes(&requirements->size, array));
}

}  // namespace

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return AllocateInContext(Out(address), bytes, Place::kDevice, Origin::kLinear);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                            unsigned int element_bytes) {
  if (pitch == nullptr || (element_bytes != 4 && element_bytes != 8 && element_bytes != 16)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (const CUresult error = cuMemAlloc_v2(address, Times(PitchFor(width), height))) return error;
  return Result(Give(pitch, PitchFor(width)));
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned int flags) {
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST) return CUDA_ERROR_INVALID_VALUE;
  return AllocateInContext(Out(address), bytes, Place::kManaged, Origin::kManaged);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return FreeUnlessNull(Address(address), {Origin::kLinear, Origin::kManaged, Origin::kPool,
                                           Origin::kGraph, Origin::kExternal});
}

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  Context* context = nullptr;
  if (const CUresult error = Enter(&context)) return error;
  const auto lock = Lock();
  Give(free, FreeBytes(context->device));
  cuDeviceTotalMem_v2(total, context->device);
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned int flags) {
  constexpr unsigned kKnownFlags =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
  if (flags > kKnownFlags) return CUDA_ERROR_INVALID_VALUE;
  if (bytes == 0) return Result(Give(address, nullptr));
  return AllocateInContext(address, bytes, Place::kPinned, Origin::kHost);
}

CUresult cuMemAllocHost_v2(void** address, size_t bytes) {
  return cuMemHostAlloc(address, bytes, 0);
}

CUresult cuMemFreeHost(void* address) { return FreeUnlessNull(address, {Origin::kHost}); }

CUresult cuMemHostRegister_v2(void* address, size_t bytes, unsigned int /*flags*/) {
  Context* context = nullptr;
  if (const CUresult error = EnterToAllocate(&context)) return error;
  return Result(Register(address, bytes, *context));
}

CUresult cuMemHostUnregister(void* address) {
  if (address == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(Free(address, {Origin::kRegistered}) == kOk ? kOk : kNotRegistered);
}

CUresult cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* descriptor) {
  return MakeArray(array, descriptor, ShapeOf2D);
}

CUresult cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor) {
  return MakeArray(array, descriptor, ShapeOf3D);
}

CUresult cuArrayDestroy(CUarray array) { return Result(DestroyArray(array, ArrayKind::kPlain)); }

CUresult cuMipmappedArrayCreate(CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* descriptor,
                                unsigned int levels) {
  Context* context = nullptr;
  if (const CUresult error = EnterToAllocate(&context)) return error;
  if (descriptor == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return Result(CreateMipmappedArray(Out(array), ShapeOf3D(*descriptor), levels));
}

CUresult cuMipmappedArrayGetLevel(CUarray* level, CUmipmappedArray array, unsigned int index) {
  return Result(GetLevel(Out(level), array, index));
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) {
  return Result(DestroyArray(array, ArrayKind::kMipmapped));
}

CUresult cuArrayGetMemoryRequirements(CUDA_ARRAY_MEMORY_REQUIREMENTS* requirements, CUarray array,
                                      CUdevice /*device*/) {
  return GiveRequirements(requirements, array);
}

CUresult cuMipmappedArrayGetMemoryRequirements(CUDA_ARRAY_MEMORY_REQUIREMENTS* requirements,
                                               CUmipmappedArray array, CUdevice /*device*/) {
  return GiveRequirements(requirements, array);
}

CUresult cuMemHostRegister(void* address, size_t bytes, unsigned int flags) {
  return cuMemHostRegister_v2(address, bytes, flags);
}
