// Finds the shape of the array that a block is for. An array has its shape and dtype before it has
// memory, so the shim only has to know which array the thread is making.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "events/shape_view.h"
#include "hooks/cupy/python_api.h"

namespace vramtrace::shim::cupy {

using Sizes = std::array<int64_t, 32>;

// `type` is the compiled base of cupy.ndarray. Returns false if it cannot be watched.
bool WatchArrays(Object type);

// Empty unless this thread's newest array still lacks its memory, and needs just that many bytes.
std::optional<ShapeView> ShapeOfNewArray(uint64_t bytes, Sizes& sizes);

}  // namespace vramtrace::shim::cupy
