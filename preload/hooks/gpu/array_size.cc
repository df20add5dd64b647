#include "hooks/gpu/array_size.h"

#include <algorithm>
#include <array>
#include <bit>

namespace vramtrace::shim::gpu {
namespace {

struct FormatRange {
  int first;
  int last;
  ArrayFormat format;
};

// The values of CUarray_format whose size does not depend on the descriptor's number of channels.
constexpr auto kDriverFormats = std::to_array<FormatRange>({
    {0x50, 0x50, {32}},       // 10, 10, 10 and 2 bits
    {0x91, 0x92, {4, true}},  // BC1
    {0x93, 0x96, {8, true}},  // BC2, BC3
    {0x97, 0x98, {4, true}},  // BC4
    {0x99, 0x9e, {8, true}},  // BC5 to BC7
    {0x9f, 0xa1, {24}},       // P010, P016
    {0xa2, 0xa2, {16}},       // NV16
    {0xa3, 0xa4, {32}},       // P210, P216
    {0xa5, 0xa5, {16}},       // YUY2
    {0xa6, 0xa9, {32}},       // Y210, Y216, AYUV, Y410
    {0xb0, 0xb0, {12}},       // NV12
    {0xb1, 0xb1, {64}},       // Y416
    {0xb2, 0xb2, {24}},       // Planar 4:4:4, of 8 bits
    {0xb3, 0xb3, {48}},       // Planar 4:4:4, of 10 bits
    {0xb4, 0xb4, {24}},       // Semi-planar 4:4:4, of 8 bits
    {0xb5, 0xb5, {48}},       // Semi-planar 4:4:4, of 16 bits
});

// cudaChannelFormatKind's values whose size is not the sum of the channels' bits.
constexpr auto kRuntimeFormats = std::to_array<FormatRange>({
    {4, 4, {12}},         // NV12
    {17, 18, {4, true}},  // BC1
    {19, 22, {8, true}},  // BC2, BC3
    {23, 24, {4, true}},  // BC4
    {25, 30, {8, true}},  // BC5 to BC7
});

// The bits of a pixel in the YUV formats that both APIs list in one order: packed 4:2:2 and 4:4:4,
// then semi-planar 4:2:0, 4:2:2 and 4:4:4 of 8 and 16 bits each, and then the same six planar.
constexpr std::array<uint64_t, 14> kYuvBits = {16, 32, 12, 24, 16, 32, 24,
                                               48, 12, 24, 16, 32, 24, 48};
constexpr int kFirstDriverYuv = 0x51;
constexpr int kFirstRuntimeYuv = 32;

uint64_t YuvBitsOr(int index, uint64_t otherwise) {
  return index >= 0 && index < std::ssize(kYuvBits) ? kYuvBits[static_cast<size_t>(index)]
                                                    : otherwise;
}

template <size_t kCount>
ArrayFormat Find(const std::array<FormatRange, kCount>& ranges, int value, ArrayFormat otherwise) {
  for (const FormatRange& range : ranges) {
    if (value >= range.first && value <= range.last) return range.format;
  }
  return otherwise;
}

}  // namespace

ArrayFormat ArrayFormat::Of(int format, unsigned channels) {
  // The twelve normalised formats are in order: 8 bits with 1, 2 and 4 channels, then 16 bits
  // likewise, and then the same six signed.
  if (const int step = format - 0xc0; step >= 0 && step < 12) {
    return {uint64_t{8} << (step % 3 + step / 3 % 2)};
  }
  uint64_t bits = 0;
  if (format == 0x01 || format == 0x08) bits = 8;
  if (format == 0x02 || format == 0x09 || format == 0x10) bits = 16;
  if (format == 0x03 || format == 0x0a || format == 0x20) bits = 32;
  return Find(kDriverFormats, format, {YuvBitsOr(format - kFirstDriverYuv, bits * channels)});
}

ArrayFormat ArrayFormat::Of(const ChannelFormat& format) {
  uint64_t bits = 0;
  for (const int channel : format.bits) bits += static_cast<uint64_t>(std::max(channel, 0));
  return Find(kRuntimeFormats, format.kind, {YuvBitsOr(format.kind - kFirstRuntimeYuv, bits)});
}

uint64_t ArraySize::Bytes() const {
  // These arrays own no memory. The physical memory that is mapped into them is counted on its own.
  if ((flags & (kArraySparse | kArrayDeferredMapping)) != 0) return 0;
  const bool stacked = (flags & (kArrayLayered | kArrayCubemap)) != 0;
  const size_t longest =
      std::max({extent.width, extent.height, stacked ? 1 : extent.depth, size_t{1}});
  const unsigned count = std::clamp(levels, 1U, static_cast<unsigned>(std::bit_width(longest)));
  uint64_t total = 0;
  for (unsigned level = 0; level < count; ++level) {
    const auto side = [&](size_t size) {
      size = std::max<size_t>(size >> level, 1);
      return format.compressed ? SaturatedProduct((size - 1) / 4 + 1, 4) : size;
    };
    const size_t depth = std::max<size_t>(stacked ? extent.depth : extent.depth >> level, 1);
    uint64_t bits = format.bits;
    for (const uint64_t size : {side(extent.width), side(extent.height), uint64_t{depth}}) {
      bits = SaturatedProduct(bits, size);
    }
    total += std::min(bits / 8, UINT64_MAX - total);
  }
  return total;
}

}  // namespace vramtrace::shim::gpu
