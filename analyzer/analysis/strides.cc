#include "analysis/strides.h"

#include <algorithm>

namespace vramtrace {
namespace {

std::vector<int64_t> ContiguousStrides(const Shape& shape) {
  std::vector<int64_t> strides(shape.sizes.size());
  uint64_t stride = 1;
  for (size_t i = strides.size(); i-- > 0;) {
    strides[i] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(std::max<int64_t>(shape.sizes[i], 1));
  }
  return strides;
}

}  // namespace

std::vector<int64_t> StridesOf(const Shape& shape) {
  return shape.strides.size() == shape.sizes.size() ? shape.strides : ContiguousStrides(shape);
}

// As PyTorch has it: the stride of a dimension of one does not matter, nor any of an empty tensor.
bool IsContiguous(const Shape& shape) {
  const std::vector<int64_t> strides = StridesOf(shape);
  const std::vector<int64_t> wanted = ContiguousStrides(shape);
  if (std::find(shape.sizes.begin(), shape.sizes.end(), 0) != shape.sizes.end()) return true;
  for (size_t i = 0; i < strides.size(); ++i) {
    if (shape.sizes[i] != 1 && strides[i] != wanted[i]) return false;
  }
  return true;
}

}  // namespace vramtrace
