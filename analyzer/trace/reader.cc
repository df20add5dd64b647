#include "trace/reader.h"

#include <fcntl.h>

#include <algorithm>

#include "trace/format.h"

namespace vramtrace {
namespace {

uint32_t LoadWord(std::string_view in) {
  uint32_t value = 0;
  for (size_t i = 0; i < format::kWordBytes; ++i) {
    value |= uint32_t{static_cast<uint8_t>(in[i])} << (8 * i);
  }
  return value;
}

// The size of the zstd frame that the bytes begin with, or 0 if they hold no whole one.
size_t WholeFrameBytes(std::string_view bytes) {
  const size_t size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}

bool IsOneFrameWithChecksum(std::string_view bytes) {
  constexpr char kChecksumFlag = 4;
  return !bytes.empty() && WholeFrameBytes(bytes) == bytes.size() &&
         LoadWord(bytes) == ZSTD_MAGICNUMBER && (bytes[format::kWordBytes] & kChecksumFlag) != 0;
}

// A frame's header can claim any size, but each block of its content takes 4 bytes or more.
size_t MaxContentBytes(std::string_view frame) {
  return std::min(frame.size() / 4 * ZSTD_BLOCKSIZE_MAX, format::kMaxChunkBytes);
}

}  // namespace

TraceReader::TraceReader(const Path& path) : file_(path, O_RDONLY) {}

bool TraceReader::ReadHeader() {
  const std::string& name = file_.path().native();
  const std::string header = file_.ReadAt(0, format::kHeaderBytes);
  if (!format::kMagic.starts_with(std::string_view(header).substr(0, format::kMagic.size()))) {
    throw Error("{} is not a vramtrace trace", name);
  }
  if (header.size() < format::kHeaderBytes) return false;
  const uint32_t version = LoadWord(header.substr(format::kMagic.size()));
  if (version > format::kVersion) {
    throw UnsupportedFormat(
        "{} has trace format {}, and this vramtrace reads up to format {}: upgrade it", name,
        version, format::kVersion);
  }
  damaged_ = version == 0;  // No format has that number.
  if (!damaged_ && version < format::kVersion) {
    throw UnsupportedFormat(
        "{} has trace format {}, which is too old: this vramtrace reads format {}, so record the "
        "run again",
        name, version, format::kVersion);
  }
  offset_ = header.size();
  return !damaged_;
}

bool TraceReader::Decompress(const std::string& frame, std::string& content) {
  if (!IsOneFrameWithChecksum(frame)) return false;
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > MaxContentBytes(frame)) return false;  // This catches zstd's error values too.
  content.resize(size);
  ZSTD_DCtx_refPrefix(zstd_.get(), window_.bytes().data(), window_.bytes().size());
  if (ZSTD_decompressDCtx(zstd_.get(), content.data(), size, frame.data(), frame.size()) != size) {
    return false;
  }
  window_.Append(content);
  return true;
}

bool TraceReader::ReadChunk(RecordSink& sink) {
  if (end_ || damaged_ || (offset_ == 0 && !ReadHeader())) return false;
  const std::string word = file_.ReadAt(offset_, format::kWordBytes);
  if (word.size() < format::kWordBytes) return false;
  const uint32_t size = LoadWord(word);
  damaged_ = size > format::kMaxChunkBytes;
  if (damaged_) return false;
  const uint64_t start = offset_ + word.size();
  const std::string frame =
      file_.ReadAt(start, std::min<uint64_t>(size, std::max(file_.Size(), start) - start));
  if (frame.size() < size) {
    // If the bytes that are there hold a whole frame, the file is not cut: the size is damaged.
    damaged_ = WholeFrameBytes(frame) != 0;
    return false;
  }
  sink_ = &sink;
  std::string content;
  damaged_ = !Decompress(frame, content) || !decoder_.Decode(content, *this);
  if (!damaged_) offset_ = start + size;
  return !damaged_;
}

void TraceReader::ReadAll(RecordSink& sink) {
  while (ReadChunk(sink)) {
  }
}

void TraceReader::OnFact(const Fact& fact) {
  if (std::holds_alternative<ProcessInfo>(fact)) has_process_ = true;
  if (const auto* progress = std::get_if<Progress>(&fact)) progress_ = *progress;
  if (const auto* end = std::get_if<End>(&fact)) end_ = *end;
  sink_->OnFact(fact);
}

}  // namespace vramtrace
