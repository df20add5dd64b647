// The fixed-size numbers and zstd frames that a trace file is made of.
#pragma once

#include <zstd.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/format.h"

namespace vramtrace::format {

inline uint64_t LoadNumber(std::string_view in, size_t size = kWordBytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) value |= uint64_t{static_cast<uint8_t>(in[i])} << (8 * i);
  return value;
}

inline std::string StoreNumber(uint64_t value, size_t size = kWordBytes) {
  std::string out;
  for (size_t i = 0; i < size; ++i) out += static_cast<char>(value >> (8 * i));
  return out;
}

inline std::string Header() { return std::string(kMagic) + StoreNumber(kVersion); }

// The size of the frame that the bytes begin with, or 0 if they hold no whole one.
size_t WholeFrameBytes(std::string_view bytes);

// A frame with a checksum, which refers to nothing before it.
std::string Compress(std::string_view content);

// Returns false unless `frame` is exactly one frame, whose checksum is right. `prefix` is what it
// may copy from.
bool Decompress(ZSTD_DCtx* zstd, std::string_view frame, std::string_view prefix, size_t most_bytes,
                std::string& content);

}  // namespace vramtrace::format
