#include "trace/framing.h"

#include <algorithm>
#include <memory>

#include "base/error.h"

namespace vramtrace::format {

size_t WholeFrameBytes(std::string_view bytes) {
  const size_t size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}

std::string Compress(std::string_view content) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const size_t size =
      ZSTD_compress2(zstd.get(), frame.data(), frame.size(), content.data(), content.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress a trace: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

bool Decompress(ZSTD_DCtx* zstd, std::string_view frame, std::string_view prefix, size_t most_bytes,
                std::string& content) {
  constexpr char kChecksumFlag = 4;
  if (frame.empty() || WholeFrameBytes(frame) != frame.size() ||
      LoadNumber(frame) != ZSTD_MAGICNUMBER || (frame[kWordBytes] & kChecksumFlag) == 0)
    return false;
  // A frame's header can claim any size, but each block of its content takes 4 bytes or more. This
  // catches zstd's error values too.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > std::min(frame.size() / 4 * ZSTD_BLOCKSIZE_MAX, most_bytes)) return false;
  content.resize(size);
  ZSTD_DCtx_refPrefix(zstd, prefix.data(), prefix.size());
  return ZSTD_decompressDCtx(zstd, content.data(), size, frame.data(), frame.size()) == size;
}

}  // namespace vramtrace::format
