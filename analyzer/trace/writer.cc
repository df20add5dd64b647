#include "trace/writer.h"

#include <fcntl.h>

#include "base/error.h"
#include "trace/format.h"

namespace vramtrace {
namespace {

constexpr size_t kMinBlockBytes = 256;

void StoreWord(char* out, size_t value) {
  for (size_t i = 0; i < format::kWordBytes; ++i) out[i] = static_cast<char>(value >> (8 * i));
}

}  // namespace

TraceWriter::TraceWriter(const Path& path, uint64_t valid_bytes)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND) {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  file_.Truncate(valid_bytes);
  if (valid_bytes != 0) return;
  unwritten_ = format::kMagic;
  unwritten_.resize(format::kHeaderBytes);
  StoreWord(&unwritten_[format::kMagic.size()], format::kVersion);
}

void TraceWriter::WriteRest() {
  while (!unwritten_.empty()) unwritten_.erase(0, file_.WriteSome(unwritten_));
}

void TraceWriter::Flush() {
  WriteRest();
  if (chunk_.size() == 0) return;
  const std::vector<std::string> parts = chunk_.TakeParts();
  unwritten_ = Compress(parts);
  for (const std::string& part : parts) window_.Append(part);
  WriteRest();
}

// zstd chooses its entropy codes for each block, and the columns hold very different bytes. So each
// part that is long enough ends a block.
std::string TraceWriter::Compress(const std::vector<std::string>& parts) {
  size_t size = 0;
  size_t bound = format::kWordBytes;
  for (const std::string& part : parts) {
    size += part.size();
    bound += ZSTD_compressBound(part.size());
  }
  ZSTD_CCtx_setPledgedSrcSize(zstd_.get(), size);
  ZSTD_CCtx_refPrefix(zstd_.get(), window_.bytes().data(), window_.bytes().size());
  std::string framed(bound, '\0');
  ZSTD_outBuffer out{framed.data(), bound, format::kWordBytes};
  for (const std::string& part : parts) {
    ZSTD_inBuffer in{part.data(), part.size(), 0};
    ZSTD_EndDirective then = part.size() < kMinBlockBytes ? ZSTD_e_continue : ZSTD_e_flush;
    if (&part == &parts.back()) then = ZSTD_e_end;
    const size_t left = ZSTD_compressStream2(zstd_.get(), &out, &in, then);
    if (left != 0) throw Error("cannot compress a trace: {}", ZSTD_getErrorName(left));
  }
  StoreWord(framed.data(), out.pos - format::kWordBytes);
  framed.resize(out.pos);
  return framed;
}

}  // namespace vramtrace
