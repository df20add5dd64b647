// Computes the size of a CUDA or HIP array from its elements. No call reports the padding that a
// device adds, so that is left out.
#pragma once

#include <cstdint>

#include "hooks/gpu/abi.h"

namespace vramtrace::shim::gpu {

struct ArrayFormat {
  static ArrayFormat Of(int format, unsigned channels);
  static ArrayFormat Of(const ChannelFormat& format);

  uint64_t bits = 0;        // For each element; 0 if the format is unknown.
  bool compressed = false;  // It is stored in whole blocks of 4 by 4 elements.
};

struct ArraySize {
  uint64_t Bytes() const;

  ArrayFormat format;
  Extent extent{};
  unsigned flags = 0;
  unsigned levels = 1;
};

inline uint64_t SaturatedProduct(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

}  // namespace vramtrace::shim::gpu
