#include "events/shape_hint.h"

#include "base/per_thread.h"

namespace vramtrace::shim {

ShapeHint* ShapeHint::OfThisThread() { return PerThread<ShapeHint>::Get(); }
ShapeHint* ShapeHint::IfThisThreadHasOne() { return PerThread<ShapeHint>::GetIfCreated(); }

void ShapeHint::SizeComputed(std::span<const int64_t> sizes, std::span<const int64_t> strides,
                             size_t item_bytes, size_t storage_bytes) {
  in_tensor_call_ = open_;
  open_ = false;
  ready_ = storage_bytes != 0 && sizes.size() <= kMaxRank && strides.size() <= sizes.size();
  if (!ready_) return;
  size_t count = 0;
  for (const std::span<const int64_t> list : {sizes, strides}) {
    for (const int64_t number : list) numbers_[count++] = number;
  }
  // PyTorch sets channels-last strides only after it has allocated, so they are worked out here.
  const bool channels_last = (format_ == MemoryFormat::kChannelsLast && sizes.size() == 4) ||
                             (format_ == MemoryFormat::kChannelsLast3d && sizes.size() == 5);
  if (in_tensor_call_ && channels_last && strides.empty()) {
    int64_t* stride_of = &numbers_[count];
    count += sizes.size();
    stride_of[1] = 1;
    stride_of[0] = sizes[1];
    for (size_t axis = sizes.size() - 1; axis > 1; --axis) {
      stride_of[axis] = stride_of[0];
      stride_of[0] *= sizes[axis];
    }
  }
  shape_ = {{.storage_bytes = storage_bytes,
             .item_bytes = item_bytes,
             .dtype = in_tensor_call_ ? dtype_ : protocol::kUnknownDtype,
             .rank = static_cast<uint32_t>(sizes.size())},
            {numbers_.data(), count}};
}

const ShapeView* ShapeHint::Take(protocol::DeviceKind device, uint64_t block_bytes) {
  // PyTorch also computes sizes just to check views, so a shape may belong to no allocation. A CPU
  // block of exactly that size is evidence enough. A device's blocks are rounded up, so there the
  // size must also have been computed inside a call that creates a tensor.
  const uint64_t bytes = shape_.head.storage_bytes;
  const bool fits = device == protocol::DeviceKind::kCpu ? block_bytes == bytes
                                                         : in_tensor_call_ && block_bytes >= bytes;
  const bool describes = ready_ && fits;
  ready_ = false;
  return describes ? &shape_ : nullptr;
}

}  // namespace vramtrace::shim
