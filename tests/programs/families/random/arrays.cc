// Arrays and mipmapped arrays.
#include "random/actions.h"

namespace {

#ifdef HIP
using Descriptor2D = HIP_ARRAY_DESCRIPTOR;
using Descriptor3D = HIP_ARRAY3D_DESCRIPTOR;
#else
using Descriptor2D = CUDA_ARRAY_DESCRIPTOR;
using Descriptor3D = CUDA_ARRAY3D_DESCRIPTOR;
#endif

enum Flag : unsigned { kLayered = 0x01, kCubemap = 0x04, kSparse = 0x40, kDeferred = 0x80 };

// An array's element format, in the runtime's terms and in the driver's.
struct Element {
  int kind;
  int bits;
  int format;
};

struct Shape {
  API(Extent) extent;
  unsigned flags;
};

// Each has no more layers than its width, so that they cannot decide the number of levels.
Shape AnyShape() {
  const size_t width = Below(120) + 12;
  const size_t height = Below(60) + 1;
  return AnyOf<Shape>({{{width, 0, 0}, 0},
                       {{width, height, 0}, 0},
                       {{width, height, 0}, AnyOf({kSparse, kDeferred})},
                       {{width, height, Below(20) + 1}, 0},
                       {{width, 0, Below(5) + 1}, kLayered},
                       {{width, height, Below(5) + 1}, kLayered},
                       {{width, width, 6}, kCubemap},
                       {{width, width, 12}, kCubemap | kLayered},
                       {{AnyOf<size_t>({0, 1 << 16}), 1 << 16, 0}, 0}});
}

template <typename Descriptor>
Descriptor Describe(const Shape& shape, const Element& element, unsigned channels) {
  Descriptor descriptor{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  descriptor.Width = shape.extent.width;
  descriptor.Height = shape.extent.height;
  descriptor.Format = static_cast<decltype(descriptor.Format)>(element.format);
  descriptor.NumChannels = channels;
  if constexpr (requires { descriptor.Depth; }) {
    descriptor.Depth = shape.extent.depth;
    descriptor.Flags = shape.flags;
  }
  return descriptor;
}

int Destroy(Handle handle, bool mipmapped) {
  if (mipmapped) {
    return OneOf({RUNTIME(FreeMipmappedArray, handle),
                  DRIVER(cuMipmappedArrayDestroy, , 5000, handle),
                  HIP_ONLY(hipMipmappedArrayDestroy, handle)});
  }
  return OneOf({RUNTIME(FreeArray, handle), DRIVER(cuArrayDestroy, , 2000, handle),
                HIP_ONLY(hipArrayDestroy, handle)});
}

}  // namespace

void CreateArray(Holdings& holdings) {
  const Shape shape = AnyShape();
  const auto element = AnyOf<Element>({{0, 8, 0x08},
                                       {0, 16, 0x09},
                                       {0, 32, 0x0a},
                                       {1, 8, 0x01},
                                       {1, 16, 0x02},
                                       {1, 32, 0x03},
                                       {2, 16, 0x10},
                                       {2, 32, 0x20}});
  const unsigned channels = OneIn(20) ? 3 : AnyOf({1, 2, 4});
  const auto bits = [&](unsigned channel) { return channel < channels ? element.bits : 0; };
  API(ChannelFormatDesc) format{bits(0), bits(1), bits(2), bits(3), {}};
  format.f = static_cast<API(ChannelFormatKind)>(element.kind);
  auto flat = Describe<Descriptor2D>(shape, element, channels);
  auto full = Describe<Descriptor3D>(shape, element, channels);

  Array array{nullptr, OneIn(3)};
  void** out = Into(&array.handle);
  // CUDA brings the number of levels into range. What HIP does with too many is not documented.
  const unsigned levels = kIsHip ? Below(4) + 1 : Below(11);
  const int status =
      array.mipmapped
          ? OneOf({RUNTIME(MallocMipmappedArray, out, &format, shape.extent, levels, shape.flags),
                   DRIVER(cuMipmappedArrayCreate, , 5000, out, &full, levels),
                   HIP_ONLY(hipMipmappedArrayCreate, out, &full, levels)})
          : OneOf({RUNTIME(MallocArray, out, &format, flat.Width, flat.Height, 0),
                   RUNTIME(Malloc3DArray, out, &format, shape.extent, shape.flags),
                   DRIVER(cuArrayCreate, _v2, 3020, out, &flat),
                   DRIVER(cuArray3DCreate, _v2, 3020, out, &full),
                   HIP_ONLY(hipArrayCreate, out, &flat), HIP_ONLY(hipArray3DCreate, out, &full)});
  if (status == 0) holdings.arrays.push_back(array);
}

void DestroyArray(Holdings& holdings) {
  if (holdings.arrays.empty()) return;
  const Array array = TakeAny(holdings.arrays);
  Handle level = nullptr;
  // A level is a view, and neither kind of array goes by the other's function.
  if (array.mipmapped && OneIn(3) &&
      EITHER(GetMipmappedArrayLevel, cuMipmappedArrayGetLevel, 5000, &level, array.handle, 0) ==
          0) {
    Destroy(level, false);
  }
  if (OneIn(10)) Destroy(array.handle, !array.mipmapped);
  Destroy(array.handle, array.mipmapped);
}
