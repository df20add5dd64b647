#include "trace/writer.h"

#include <fcntl.h>

#include "base/error.h"
#include "trace/format.h"

namespace vramtrace {
namespace {

void StoreWord(char* out, size_t value) {
  for (size_t i = 0; i < format::kWordBytes; ++i) out[i] = static_cast<char>(value >> (8 * i));
}

}  // namespace

TraceWriter::TraceWriter(const Path& path, uint64_t valid_bytes)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND) {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  file_.Truncate(valid_bytes);
  if (valid_bytes == 0) {
    unwritten_ = format::kMagic;
    unwritten_.resize(format::kHeaderBytes);
    StoreWord(&unwritten_[format::kMagic.size()], format::kVersion);
  }
}

void TraceWriter::WriteRest() {
  while (!unwritten_.empty()) unwritten_.erase(0, file_.WriteSome(unwritten_));
}

void TraceWriter::Flush() {
  WriteRest();
  if (chunk_.size() == 0) return;
  const std::string records = chunk_.Take();
  const size_t bound = ZSTD_compressBound(records.size());
  std::string framed(format::kWordBytes + bound, '\0');
  const size_t size = ZSTD_compress2(zstd_.get(), &framed[format::kWordBytes], bound,
                                     records.data(), records.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress a trace: {}", ZSTD_getErrorName(size));
  StoreWord(framed.data(), size);
  framed.resize(format::kWordBytes + size);
  unwritten_ = std::move(framed);
  WriteRest();
}

}  // namespace vramtrace
