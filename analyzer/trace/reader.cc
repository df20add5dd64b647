#include "trace/reader.h"

#include <fcntl.h>

#include "base/error.h"
#include "trace/codec.h"
#include "trace/format.h"

namespace vramtrace {
namespace {

uint32_t LoadWord(const char* in) {
  uint32_t value = 0;
  for (size_t i = 0; i < format::kWordBytes; ++i) {
    value |= uint32_t{static_cast<uint8_t>(in[i])} << (8 * i);
  }
  return value;
}

}  // namespace

TraceReader::TraceReader(const Path& path) : file_(path, O_RDONLY) {}

bool TraceReader::ReadHeader() {
  const std::string header = file_.ReadAt(0, format::kHeaderBytes);
  if (!format::kMagic.starts_with(std::string_view(header).substr(0, format::kMagic.size()))) {
    throw Error("{} is not a vramtrace trace", file_.path().native());
  }
  if (header.size() < format::kHeaderBytes) return false;
  const uint32_t version = LoadWord(&header[format::kMagic.size()]);
  if (version > format::kVersion) {
    throw NewerFormat(
        "{} has trace format {}, and this vramtrace reads up to format {}: upgrade it",
        file_.path().native(), version, format::kVersion);
  }
  offset_ = header.size();
  return true;
}

bool TraceReader::Decode(const std::string& frame) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > format::kMaxChunkBytes) return false;  // zstd's error values are larger still.
  std::string records(size, '\0');
  return ZSTD_decompressDCtx(zstd_.get(), records.data(), records.size(), frame.data(),
                             frame.size()) == size &&
         DecodeChunk(records, *this);
}

bool TraceReader::ReadChunk(RecordSink& sink) {
  if (damaged_ || ending_ || (offset_ == 0 && !ReadHeader())) return false;
  const std::string word = file_.ReadAt(offset_, format::kWordBytes);
  if (word.size() < format::kWordBytes) return false;
  const uint32_t size = LoadWord(word.data());
  damaged_ = size > format::kMaxChunkBytes;
  if (damaged_ || offset_ + word.size() + size > file_.Size()) return false;
  sink_ = &sink;
  damaged_ = !Decode(file_.ReadAt(offset_ + word.size(), size));
  if (!damaged_) offset_ += word.size() + size;
  return !damaged_;
}

void TraceReader::ReadAll(RecordSink& sink) {
  while (ReadChunk(sink)) {
  }
}

void TraceReader::OnFact(const Fact& fact) {
  if (std::holds_alternative<ProcessInfo>(fact)) has_process_ = true;
  if (const auto* progress = std::get_if<Progress>(&fact)) progress_ = *progress;
  if (const auto* end = std::get_if<End>(&fact)) ending_ = end->ending;
  sink_->OnFact(fact);
}

}  // namespace vramtrace
