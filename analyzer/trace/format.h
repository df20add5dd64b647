// The framing of a trace file, shared by its writer and its reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vramtrace::format {

// The file opens with the magic and a 32-bit version. Each chunk is a 32-bit size and one zstd
// frame with a checksum. Checkpoints lie between the chunks. Numbers are little-endian.
inline constexpr std::string_view kMagic = "\x89VRTRACE";
inline constexpr uint32_t kVersion = 4;
inline constexpr uint32_t kOldestVersion = 3;  // It differs only in having no checkpoints.
inline constexpr size_t kWordBytes = 4;
inline constexpr size_t kHeaderBytes = kMagic.size() + kWordBytes;

// The largest chunk, both before and after compression.
inline constexpr size_t kMaxChunkBytes = size_t{64} << 20;

// How much of the earlier chunks' content a frame may copy from.
inline constexpr size_t kWindowBytes = size_t{256} << 10;

// The longest string and list in a record. The writer cuts longer ones, and the reader treats them
// as damage.
inline constexpr size_t kMaxStringBytes = size_t{16} << 10;
inline constexpr size_t kMaxListLength = 4096;

}  // namespace vramtrace::format
