// Encodes code points as UTF-8, whatever the program's locale is.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vramtrace::shim {

inline size_t Utf8Bytes(uint32_t point) {
  return 1 + size_t{point >= 0x80} + size_t{point >= 0x800} + size_t{point >= 0x10000};
}

// Returns how many bytes it wrote.
template <typename Byte>
size_t WriteUtf8(uint32_t point, Byte* out) {
  const size_t trailing = Utf8Bytes(point) - 1;
  const uint32_t lead = trailing == 0 ? 0 : 0xff80U >> trailing & 0xff;
  *out++ = static_cast<Byte>(lead | point >> (6 * trailing));
  for (size_t left = trailing; left > 0; --left) {
    *out++ = static_cast<Byte>(0x80 | (point >> (6 * (left - 1)) & 0x3f));
  }
  return 1 + trailing;
}

}  // namespace vramtrace::shim
