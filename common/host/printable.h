// Removes control characters from untrusted text, so that printing it cannot send commands to the
// terminal. The shim and the analyzer both use it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace vramtrace::protocol {

struct Character {
  char32_t code = 0;
  size_t bytes = 1;
};

// A byte that begins no well-formed UTF-8 sequence reads as NUL.
constexpr Character FirstCharacter(std::span<const char> text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead};
  if (bytes == 1 || bytes > std::min<size_t>(4, text.size())) return {};
  char32_t code = lead & 0x7f >> bytes;
  for (const char next : text.subspan(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLowest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kLowest[bytes] || code > 0x10ffff || surrogate ? Character{}
                                                               : Character{code, bytes};
}

constexpr bool IsControl(char32_t code) {
  if (code < 0xa0) return code < ' ' || code > '~';
  // Unicode's marks and overrides of direction, and its separators of lines.
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Tabs and newlines become spaces. Other controls, and bytes that are not UTF-8, become question
// marks. Returns the new length, which is no greater.
constexpr size_t MakePrintable(std::span<char> text) {
  size_t length = 0;
  for (size_t at = 0; at < text.size();) {
    const Character next = FirstCharacter(text.subspan(at));
    if (IsControl(next.code)) {
      text[length++] = next.code == '\t' || next.code == '\n' ? ' ' : '?';
    } else {
      for (const char byte : text.subspan(at, next.bytes)) text[length++] = byte;
    }
    at += next.bytes;
  }
  return length;
}

}  // namespace vramtrace::protocol
