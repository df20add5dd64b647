// From a runtime's channel descriptor to a driver's array format. CUDA and HIP number both alike.
#pragma once

#include <algorithm>
#include <array>

namespace simgpu {

struct ChannelFormat {
  unsigned format;  // 0 if the descriptor is not valid.
  unsigned channels;
};

template <typename Descriptor>
ChannelFormat FormatOf(const Descriptor& descriptor) {
  enum Kind { kSigned, kUnsigned, kFloat, kNv12 = 4, kNormalized, kCompressed = 17, kEnd = 31 };
  const auto kind = static_cast<unsigned>(descriptor.f);
  const std::array bits = {descriptor.x, descriptor.y, descriptor.z, descriptor.w};
  const auto channels = static_cast<unsigned>(std::ranges::count(bits, bits[0]));
  if (channels + std::ranges::count(bits, 0) != std::ssize(bits)) return {};
  if (kind >= kCompressed && kind < kEnd) return {0x91 + kind - kCompressed, channels};
  if (kind >= kNormalized && kind < kCompressed) return {0xc0 + kind - kNormalized, channels};
  if (kind == kNv12) return {0xb0, channels};
  if (kind > kFloat || (bits[0] != 8 && bits[0] != 16 && bits[0] != 32)) return {};
  // By kind, and then for 8, 16 and 32 bits.
  constexpr std::array<std::array<unsigned, 3>, 3> kFormats = {
      {{0x08, 0x09, 0x0a}, {0x01, 0x02, 0x03}, {0, 0x10, 0x20}}};
  return {kFormats[kind][bits[0] / 16], channels};
}

}  // namespace simgpu
