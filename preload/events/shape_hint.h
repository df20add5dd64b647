// Carries a tensor's shape from where PyTorch works out its size to the allocation that follows on
// the same thread.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "events/shape_view.h"
#include "protocol/records.h"

namespace vramtrace::shim {

// A layout whose strides PyTorch sets only after it has allocated, so that they must be worked out.
enum class MemoryFormat : uint8_t { kDefault, kChannelsLast, kChannelsLast3d };

// One thread's pending shape. It copies the sizes, so nothing in it can dangle, and it serves one
// allocation at most.
class ShapeHint {
 public:
  static ShapeHint* OfThisThread();
  static ShapeHint* IfThisThreadHasOne();

  // Open and Close go around a call that creates or resizes a tensor of this dtype.
  void Open(int32_t dtype, MemoryFormat format) {
    open_ = true;
    dtype_ = dtype;
    format_ = format;
    ready_ = false;
  }
  void Close() { open_ = ready_ = false; }

  // Stores the shape for which PyTorch has just computed a storage size.
  void SizeComputed(std::span<const int64_t> sizes, std::span<const int64_t> strides,
                    size_t item_bytes, size_t storage_bytes);

  // Returns the shape if it fits the block that has just been allocated, or else null. Either way
  // the hint is used up.
  const ShapeView* Take(protocol::DeviceKind device, uint64_t block_bytes);

  // Returns the last shape that was computed since Close, or null. This is for a tensor that is put
  // on an existing storage, where no allocation follows.
  const ShapeView* TakeComputed(int32_t dtype) {
    shape_.head.dtype = dtype;
    return std::exchange(ready_, false) ? &shape_ : nullptr;
  }

  // Returns the shape for a driver's block only if the sizes are equal, since the block may be the
  // tensor or just a segment for it. The hint is not used up.
  const ShapeView* ForExactly(uint64_t block_bytes) const {
    return ready_ && in_tensor_call_ && block_bytes == shape_.head.storage_bytes ? &shape_
                                                                                 : nullptr;
  }

 private:
  static constexpr size_t kMaxRank = 64;

  // Between Open and the first size that is computed.
  bool open_;
  // `shape_` is waiting to be taken.
  bool ready_;
  // `shape_` was computed inside a call that creates or resizes a tensor.
  bool in_tensor_call_;
  int32_t dtype_;
  MemoryFormat format_;
  ShapeView shape_;
  std::array<int64_t, 2 * kMaxRank> numbers_;
};

}  // namespace vramtrace::shim
