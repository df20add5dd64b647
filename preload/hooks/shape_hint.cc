#include "hooks/shape_hint.h"

#include "base/per_thread.h"
#include "recorder/definitions.h"

namespace vramtrace::shim {
namespace {

constinit Definitions g_shapes(protocol::RecordKind::kShape, 15);

}  // namespace

ShapeHint* ShapeHint::OfThisThread() { return PerThread<ShapeHint>::Get(); }

void ShapeHint::SizeComputed(torch::IntArrayRef sizes, torch::IntArrayRef strides,
                             size_t item_bytes, size_t storage_bytes) {
  vouched_for_ = open_;
  open_ = false;
  ready_ = storage_bytes != 0 && sizes.size <= kMaxRank && strides.size <= sizes.size;
  if (!ready_) return;
  head_ = {.storage_bytes = storage_bytes,
           .item_bytes = item_bytes,
           .dtype = vouched_for_ ? dtype_ : protocol::kUnknownDtype,
           .rank = static_cast<uint32_t>(sizes.size)};
  number_count_ = 0;
  for (const torch::IntArrayRef list : {sizes, strides}) {
    for (size_t i = 0; i < list.size; ++i) numbers_[number_count_++] = list.data[i];
  }
}

const ShapeHint* ShapeHint::Take(protocol::DeviceKind device, uint64_t block_bytes) {
  // Sizes are also computed to check views. A CPU block of exactly that size is evidence enough,
  // but a device's blocks are rounded up.
  const bool fits = device == protocol::DeviceKind::kCpu
                        ? block_bytes == head_.storage_bytes
                        : vouched_for_ && block_bytes >= head_.storage_bytes;
  const bool describes = ready_ && fits;
  ready_ = false;
  return describes ? this : nullptr;
}

uint32_t ShapeHint::Intern() const {
  const std::span numbers(numbers_.data(), number_count_);
  Key key{head_.storage_bytes,
          head_.item_bytes << 48 | uint64_t{head_.rank} << 32 | static_cast<uint32_t>(head_.dtype)};
  for (const int64_t number : numbers) key.Absorb(static_cast<uint64_t>(number));
  if (const uint32_t id = g_shapes.Find(key)) return id;
  return g_shapes.Define(key, {BytesOf(head_), std::as_bytes(numbers)});
}

}  // namespace vramtrace::shim
