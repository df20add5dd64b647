// Arrays, which have a handle and no address. They are charged their elements, with no padding.
#pragma once

#include "core/contexts.h"

namespace simgpu {

struct ArrayShape {
  // CUDA and HIP give the flags the same bits.
  enum Flag : unsigned { kLayered = 0x01, kCubemap = 0x04, kSparse = 0x40, kDeferred = 0x80 };

  size_t width;
  size_t height;
  size_t depth;
  unsigned format;  // A CUarray_format or a hipArray_Format.
  unsigned channels;
  unsigned flags = 0;
};

// From a CUDA_ARRAY3D_DESCRIPTOR of any version, or HIP's.
template <typename Descriptor>
ArrayShape ShapeOf3D(const Descriptor& array) {
  return {array.Width, array.Height, array.Depth, array.Format, array.NumChannels, array.Flags};
}

template <typename Descriptor>
ArrayShape ShapeOf2D(const Descriptor& array) {
  return {array.Width, array.Height, 0, array.Format, array.NumChannels};
}

enum class ArrayKind { kPlain, kMipmapped, kLevel };

Status CreateArray(Handle* array, const ArrayShape& shape);
Status CreateMipmappedArray(Handle* array, const ArrayShape& shape, unsigned levels);
Status DestroyArray(Handle array, ArrayKind kind);
void DestroyArraysOf(const Context& context);

// A view, which goes with its mipmapped array.
Status GetLevel(Handle* level, Handle array, unsigned index);

// What an array with deferred mapping needs.
Status GetRequiredBytes(size_t* bytes, Handle array);

}  // namespace simgpu
