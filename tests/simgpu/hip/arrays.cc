// libamdhip64: arrays.
#include "core/arrays.h"

#include "channel_format.h"
#include "core/capture.h"
#include "hip/hip.h"

namespace {

// HIP has no cube maps, and no arrays without memory.
Status Create(Handle* array, ArrayKind kind, const ArrayShape& shape, unsigned levels = 1) {
  constexpr unsigned kKnown = hipArrayLayered | hipArraySurfaceLoadStore | hipArrayTextureGather;
  if (const Status error = CheckUnsafeCall()) return error;
  if ((shape.flags & ~kKnown) != 0) return kInvalidValue;
  return kind == ArrayKind::kPlain ? CreateArray(array, shape)
                                   : CreateMipmappedArray(array, shape, levels);
}

// One that is not valid if there is no element.
ArrayShape ShapeOf(const hipChannelFormatDesc* element, hipExtent extent, unsigned flags) {
  if (element == nullptr) return {};
  const auto [format, channels] = FormatOf(*element);
  return {extent.width, extent.height, extent.depth, format, channels, flags};
}

Status Destroy(Handle array, ArrayKind kind) {
  if (array == nullptr) return kInvalidValue;
  return DestroyArray(array, kind) == kOk ? kOk : kContextIsDestroyed;
}

}  // namespace

hipError_t hipMallocArray(hipArray_t* array, const hipChannelFormatDesc* element, size_t width,
                          size_t height, unsigned int flags) {
  return hipMalloc3DArray(array, element, {width, height, 0}, flags);
}

hipError_t hipMalloc3DArray(hipArray_t* array, const hipChannelFormatDesc* element,
                            hipExtent extent, unsigned int flags) {
  return SIMGPU_RUN(Create(Out(array), ArrayKind::kPlain, ShapeOf(element, extent, flags)));
}

hipError_t hipArrayCreate(hipArray_t* array, const HIP_ARRAY_DESCRIPTOR* descriptor) {
  if (descriptor == nullptr) return Report(kInvalidValue);
  return SIMGPU_RUN(Create(Out(array), ArrayKind::kPlain, ShapeOf2D(*descriptor)));
}

hipError_t hipArray3DCreate(hipArray_t* array, const HIP_ARRAY3D_DESCRIPTOR* descriptor) {
  if (descriptor == nullptr) return Report(kInvalidValue);
  return SIMGPU_RUN(Create(Out(array), ArrayKind::kPlain, ShapeOf3D(*descriptor)));
}

hipError_t hipFreeArray(hipArray_t array) { return SIMGPU_RUN(Destroy(array, ArrayKind::kPlain)); }
hipError_t hipArrayDestroy(hipArray_t array) { return hipFreeArray(array); }

hipError_t hipMallocMipmappedArray(hipMipmappedArray_t* array, const hipChannelFormatDesc* element,
                                   hipExtent extent, unsigned int levels, unsigned int flags) {
  return SIMGPU_RUN(
      Create(Out(array), ArrayKind::kMipmapped, ShapeOf(element, extent, flags), levels));
}

hipError_t hipMipmappedArrayCreate(hipMipmappedArray_t* array, HIP_ARRAY3D_DESCRIPTOR* descriptor,
                                   unsigned int levels) {
  if (descriptor == nullptr) return Report(kInvalidValue);
  return SIMGPU_RUN(Create(Out(array), ArrayKind::kMipmapped, ShapeOf3D(*descriptor), levels));
}

hipError_t hipMipmappedArrayGetLevel(hipArray_t* level, hipMipmappedArray_t array,
                                     unsigned int index) {
  return SIMGPU_RUN(GetLevel(Out(level), array, index));
}

hipError_t hipGetMipmappedArrayLevel(hipArray_t* level, hipMipmappedArray_const_t array,
                                     unsigned int index) {
  return hipMipmappedArrayGetLevel(level, const_cast<hipMipmappedArray_t>(array), index);
}

hipError_t hipFreeMipmappedArray(hipMipmappedArray_t array) {
  return SIMGPU_RUN(Destroy(array, ArrayKind::kMipmapped));
}

hipError_t hipMipmappedArrayDestroy(hipMipmappedArray_t array) {
  return hipFreeMipmappedArray(array);
}
