#include "trace/writer.h"

#include <fcntl.h>

#include "base/error.h"
#include "trace/framing.h"

namespace vramtrace {
namespace {

constexpr size_t kMinBlockBytes = 256;

}  // namespace

TraceWriter::TraceWriter(const Path& path, uint64_t valid_bytes, CheckpointIndex index)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND),
      index_(std::move(index)),
      offset_(valid_bytes + index_.dropped_bytes) {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  file_.Truncate(valid_bytes);
  if (valid_bytes == 0) Append(format::Header());
}

void TraceWriter::Append(std::string_view bytes) {
  unwritten_ += bytes;
  offset_ += bytes.size();
}

void TraceWriter::Add(Checkpoint checkpoint, std::string_view state) {
  checkpoint.offset = offset_;
  index_.checkpoints.push_back(checkpoint);
  Append(FrameCheckpoint(index_.checkpoints, state));
  WriteRest();
}

void TraceWriter::ContinueIn(File copy, uint64_t dropped_bytes) {
  file_ = std::move(copy);
  index_.SetDroppedBytes(dropped_bytes);
}

void TraceWriter::WriteRest() {
  while (!unwritten_.empty()) unwritten_.erase(0, file_.WriteSome(unwritten_));
}

void TraceWriter::Flush() {
  WriteRest();
  if (chunk_.size() == 0) return;
  const std::vector<std::string> parts = chunk_.TakeParts();
  Append(Compress(parts));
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
  framed.replace(0, format::kWordBytes, format::StoreNumber(out.pos - format::kWordBytes));
  framed.resize(out.pos);
  return framed;
}

}  // namespace vramtrace
