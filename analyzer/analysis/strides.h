// How a tensor's elements lie in its storage.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

// Those of a contiguous tensor, if PyTorch passed none.
std::vector<int64_t> StridesOf(const Shape& shape);
bool IsContiguous(const Shape& shape);

}  // namespace vramtrace
