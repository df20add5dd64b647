// The hooks for arrays and mipmapped arrays. These have no address, so events name them by their
// handles.
#include <algorithm>
#include <array>

#include "hooks/gpu/array_size.h"
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::gpu {
namespace {

ArraySize SizeOf(const ArrayDescriptor* array) {
  if (array == nullptr) return {};
  return {ArrayFormat::Of(array->format, array->channels), {array->width, array->height, 0}};
}

ArraySize SizeOf(const Array3dDescriptor* array, unsigned levels = 1) {
  if (array == nullptr) return {};
  return {ArrayFormat::Of(array->format, array->channels),
          {array->width, array->height, array->depth},
          array->flags,
          levels};
}

ArraySize SizeOf(const ChannelFormat* format, Extent extent, unsigned flags, unsigned levels = 1) {
  return {format != nullptr ? ArrayFormat::Of(*format) : ArrayFormat{}, extent, flags, levels};
}

int AllocatedArray(const DriverCall& traced, const Handle* array, const ArraySize& size,
                   bool imported = false) {
  const Extent& extent = size.extent;
  const std::array sides = {static_cast<int64_t>(extent.depth),
                            static_cast<int64_t>(std::max<size_t>(extent.height, 1)),
                            static_cast<int64_t>(extent.width)};
  const uint32_t rank = extent.depth != 0 ? 3 : 1 + (extent.height != 0);
  const uint64_t bytes = size.Bytes();
  const ShapeView shape{{bytes, size.format.bits / 8, protocol::kUnknownDtype, rank},
                        std::span(sides).last(rank)};
  traced.Allocated(
      array, {.bytes = bytes, .memory = Memory::kArray, .imported = imported, .shape = &shape});
  if (traced.is_recorded() && traced.status() == kSuccess && size.format.bits == 0) {
    static constinit Notice notice;
    notice.Give("an array has a format that vramtrace does not know, and counts as 0 bytes");
  }
  return traced.status();
}

template <typename Descriptor, typename... Levels>
int Create(Call call, Handle* array, const Descriptor* descriptor, Levels... levels) {
  DriverCall traced(call);
  traced.Run(array, descriptor, levels...);
  return AllocatedArray(traced, array, SizeOf(descriptor, levels...));
}

}  // namespace

int CreateArray(Call call, Handle* array, const ArrayDescriptor* descriptor) {
  return Create(call, array, descriptor);
}

int CreateArray3d(Call call, Handle* array, const Array3dDescriptor* descriptor) {
  return Create(call, array, descriptor);
}

int CreateMipmaps(Call call, Handle* array, const Array3dDescriptor* descriptor, unsigned levels) {
  return Create(call, array, descriptor, levels);
}

int AllocateArray(Call call, Handle* array, const ChannelFormat* format, size_t width,
                  size_t height, unsigned flags) {
  DriverCall traced(call);
  traced.Run(array, format, width, height, flags);
  return AllocatedArray(traced, array, SizeOf(format, {width, height, 0}, flags));
}

int AllocateArray3d(Call call, Handle* array, const ChannelFormat* format, Extent extent,
                    unsigned flags) {
  DriverCall traced(call);
  traced.Run(array, format, extent, flags);
  return AllocatedArray(traced, array, SizeOf(format, extent, flags));
}

int AllocateMipmaps(Call call, Handle* array, const ChannelFormat* format, Extent extent,
                    unsigned levels, unsigned flags) {
  DriverCall traced(call);
  traced.Run(array, format, extent, levels, flags);
  return AllocatedArray(traced, array, SizeOf(format, extent, flags, levels));
}

int MapExternalArray(Call call, Handle* array, Word memory, const ExternalArray* descriptor) {
  DriverCall traced(call);
  if (!traced.Run(array, memory, descriptor) || descriptor == nullptr) return traced.status();
  return AllocatedArray(traced, array, SizeOf(&descriptor->array, descriptor->levels), true);
}

int MapExternalRuntimeArray(Call call, Handle* array, Word memory,
                            const ExternalRuntimeArray* descriptor) {
  DriverCall traced(call);
  if (!traced.Run(array, memory, descriptor) || descriptor == nullptr) return traced.status();
  const auto& [offset, format, extent, flags, levels] = *descriptor;
  return AllocatedArray(traced, array, SizeOf(&format, extent, flags, levels), true);
}

int FreeArray(Call call, Handle array) {
  return DriverCall(call).RunFree(
      {.address = array, .action = Action::kFree, .memory = Memory::kArray}, array);
}

}  // namespace vramtrace::shim::gpu
