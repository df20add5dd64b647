// The shape that a hook attaches to an allocation.
#pragma once

#include <cstdint>
#include <span>

#include "protocol/records.h"

namespace vramtrace::shim {

// The shape of a tensor, an array or a texture. It does not own its numbers.
struct ShapeView {
  // Publishes the shape if it is new, and returns its id. Call it in a Recording.
  uint32_t Intern() const;

  protocol::ShapeHead head;
  std::span<const int64_t> numbers;  // Sizes, then strides if there are any.
};

}  // namespace vramtrace::shim
