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

// It holds copies, never pointers, and serves one allocation at most.
class ShapeHint {
 public:
  static ShapeHint* OfThisThread();
  static ShapeHint* IfThisThreadHasOne();

  // Around a call that creates or resizes a tensor of this dtype.
  void Open(int32_t dtype, MemoryFormat format) {
    open_ = true;
    dtype_ = dtype;
    format_ = format;
    ready_ = false;
  }
  void Close() { open_ = ready_ = false; }

  void SizeComputed(std::span<const int64_t> sizes, std::span<const int64_t> strides,
                    size_t item_bytes, size_t storage_bytes);

  // The shape, if it describes the block that has just been allocated, or null.
  const ShapeView* Take(protocol::DeviceKind device, uint64_t block_bytes);

  // The last shape that was computed since Close, for a tensor on a storage that exists, or null.
  const ShapeView* TakeComputed(int32_t dtype) {
    shape_.head.dtype = dtype;
    return std::exchange(ready_, false) ? &shape_ : nullptr;
  }

  // For a driver's block, which may be the tensor or only a segment for it. The hint stays.
  const ShapeView* ForExactly(uint64_t block_bytes) const {
    return ready_ && vouched_for_ && block_bytes == shape_.head.storage_bytes ? &shape_ : nullptr;
  }

 private:
  static constexpr size_t kMaxRank = 64;

  bool open_;
  bool ready_;
  bool vouched_for_;
  int32_t dtype_;
  MemoryFormat format_;
  ShapeView shape_;
  std::array<int64_t, 2 * kMaxRank> numbers_;
};

}  // namespace vramtrace::shim
