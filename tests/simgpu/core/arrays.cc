#include "core/arrays.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/handles.h"
#include "core/usage.h"

namespace simgpu {
namespace {

struct Array {
  ArrayKind kind;
  const Context* context;
  unsigned flags = 0;
  size_t bytes = 0;
  std::vector<Handle> levels = {};  // Null until asked for.

  size_t OwnBytes() const {
    return (flags & (ArrayShape::kSparse | ArrayShape::kDeferred)) != 0 ? 0 : bytes;
  }
};

// The square of texels that a format stores as a unit.
struct Tile {
  size_t edge;
  size_t bytes;  // 0 if the format is not valid.
};

Tile TileOf(unsigned format, size_t channels) {
  constexpr unsigned kBc1 = 0x91, kBc4 = 0x97, kLastBc = 0x9e;
  constexpr unsigned kNv12 = 0xb0, kFirstNormalized = 0xc0, kLastNormalized = 0xcb;
  if (format >= kBc1 && format <= kLastBc) {
    const bool half_size = format - kBc1 < 2 || format - kBc4 < 2;
    return {4, half_size ? 8U : 16U};
  }
  if (format >= kFirstNormalized && format <= kLastNormalized) {
    constexpr std::array<size_t, 6> kBytes = {1, 2, 4, 2, 4, 8};
    return {1, kBytes[(format - kFirstNormalized) % kBytes.size()]};
  }
  if (format == kNv12) return {2, 6};
  if (channels != 1 && channels != 2 && channels != 4) return {1, 0};
  if (format == 0x01 || format == 0x08) return {1, channels};
  if (format == 0x02 || format == 0x09 || format == 0x10) return {1, 2 * channels};
  if (format == 0x03 || format == 0x0a || format == 0x20) return {1, 4 * channels};
  return {1, 0};
}

bool IsValid(const ArrayShape& shape) {
  const bool layered = (shape.flags & ArrayShape::kLayered) != 0;
  if (shape.width == 0 || TileOf(shape.format, shape.channels).bytes == 0) return false;
  if ((shape.flags & ArrayShape::kCubemap) != 0) {
    return shape.width == shape.height && shape.depth > 0 &&
           (layered ? shape.depth % 6 == 0 : shape.depth == 6);
  }
  return layered ? shape.depth > 0 : shape.height > 0 || shape.depth == 0;
}

size_t LevelBytes(const ArrayShape& shape, unsigned level) {
  const Tile tile = TileOf(shape.format, shape.channels);
  const auto shrunk = [&](size_t extent) { return std::max<size_t>(extent >> level, 1); };
  const auto tiles = [&](size_t extent) { return RoundUp(shrunk(extent), tile.edge) / tile.edge; };
  const bool stacked = (shape.flags & (ArrayShape::kLayered | ArrayShape::kCubemap)) != 0;
  return Times(Times(tiles(shape.width), tiles(shape.height)),
               Times(stacked ? shape.depth : shrunk(shape.depth), tile.bytes));
}

Status Create(Handle* handle, const ArrayShape& shape, ArrayKind kind, unsigned levels) {
  Context* context = nullptr;
  if (const Status error = CurrentContext(&context)) return error;
  if (handle == nullptr || !IsValid(shape)) return kInvalidValue;
  const unsigned most = std::bit_width(std::max({shape.width, shape.height, shape.depth}));
  Array array{kind, context, shape.flags, 0, std::vector<Handle>(std::clamp(levels, 1U, most))};
  for (unsigned level = 0; level < array.levels.size(); ++level) {
    if (__builtin_add_overflow(array.bytes, LevelBytes(shape, level), &array.bytes)) {
      return kOutOfMemory;
    }
  }
  const auto lock = Lock();
  const Place place{Place::kDevice, context->device};
  if (!Charge(place, array.OwnBytes())) return kOutOfMemory;
  AddLive(place, array.OwnBytes());
  return Give(handle, Handles<Array>::Add(std::make_shared<Array>(std::move(array))));
}

void Uncount(const Array& array) {
  const Place place{Place::kDevice, array.context->device};
  Refund(place, array.OwnBytes());
  RemoveLive(place, array.OwnBytes());
}

}  // namespace

Status CreateArray(Handle* array, const ArrayShape& shape) {
  return Create(array, shape, ArrayKind::kPlain, 1);
}

Status CreateMipmappedArray(Handle* array, const ArrayShape& shape, unsigned levels) {
  return Create(array, shape, ArrayKind::kMipmapped, levels);
}

Status DestroyArray(Handle array, ArrayKind kind) {
  const auto lock = Lock();
  const auto found = Handles<Array>::Find(array);
  if (found == nullptr || found->kind != kind) return kInvalidHandle;
  Uncount(*found);
  for (Handle level : found->levels) Handles<Array>::Remove(level);
  Handles<Array>::Remove(array);
  return kOk;
}

void DestroyArraysOf(const Context& context) {
  const auto lock = Lock();
  Handles<Array>::RemoveIf([&](const Array& array) {
    if (array.context == &context) Uncount(array);
    return array.context == &context;
  });
}

Status GetLevel(Handle* level, Handle array, unsigned index) {
  const auto lock = Lock();
  const auto found = Handles<Array>::Find(array);
  if (found == nullptr || found->kind != ArrayKind::kMipmapped) return kInvalidHandle;
  if (index >= found->levels.size()) return kInvalidValue;
  Handle& view = found->levels[index];
  if (view == nullptr) {
    view = Handles<Array>::Add(std::make_shared<Array>(Array{ArrayKind::kLevel, found->context}));
  }
  return Give(level, view);
}

Status GetRequiredBytes(size_t* bytes, Handle array) {
  const auto lock = Lock();
  const auto found = Handles<Array>::Find(array);
  if (found == nullptr || (found->flags & ArrayShape::kDeferred) == 0) return kInvalidValue;
  return Give(bytes, found->bytes);
}

}  // namespace simgpu
