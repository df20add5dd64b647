// The shape that a hook attaches to an allocation.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "protocol/records.h"

namespace vramtrace::shim {

// The shape of a tensor, an array or a texture. It does not own its numbers.
struct ShapeView {
  // Of a tensor that is not PyTorch's. `item_bytes` is 0 if it is unknown, or no whole number.
  static ShapeView Named(std::string_view dtype, std::span<const int64_t> sizes,
                         uint64_t item_bytes, uint64_t storage_bytes) {
    return {{storage_bytes, item_bytes, protocol::kNamedDtype, static_cast<uint32_t>(sizes.size())},
            sizes,
            dtype};
  }

  // Publishes the shape if it is new, and returns its id. Call it in a Recording.
  uint32_t Intern() const;

  protocol::ShapeHead head;
  std::span<const int64_t> numbers;  // Sizes, then strides if there are any.
  std::string_view dtype_name = {};  // With kNamedDtype, which has no strides.
};

}  // namespace vramtrace::shim
