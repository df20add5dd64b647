#include "trace/reader.h"

#include <fcntl.h>

#include <algorithm>

#include "trace/framing.h"

namespace vramtrace {

TraceReader::TraceReader(const Path& path) : file_(path, O_RDONLY) {}

bool TraceReader::ReadHeader() {
  const std::string& name = file_.path().native();
  const std::string header = file_.ReadAt(0, format::kHeaderBytes);
  if (!format::kMagic.starts_with(std::string_view(header).substr(0, format::kMagic.size()))) {
    throw Error("{} is not a vramtrace trace", name);
  }
  if (header.size() < format::kHeaderBytes) return false;
  version_ = static_cast<uint32_t>(format::LoadNumber(header.substr(format::kMagic.size())));
  if (version_ > format::kVersion) {
    throw UnsupportedFormat(
        "{} has trace format {}, and this vramtrace reads up to format {}: upgrade it", name,
        version_, format::kVersion);
  }
  damaged_ = version_ == 0;  // No format has that number.
  if (!damaged_ && version_ < format::kOldestVersion) {
    throw UnsupportedFormat(
        "{} has trace format {}, which is too old: this vramtrace reads format {} and later, so "
        "record the run again",
        name, version_, format::kOldestVersion);
  }
  offset_ = header.size();
  return !damaged_;
}

const CheckpointIndex& TraceReader::FindCheckpoints() {
  if (ReadHeader() && version_ > format::kOldestVersion) index_ = CheckpointIndex::Find(file_);
  return index_;
}

// A thinned trace's first chunk stands in place of what was dropped.
uint64_t TraceReader::valid_bytes() const {
  return offset_ < index_.dropped_bytes + format::kHeaderBytes ? offset_
                                                               : offset_ - index_.dropped_bytes;
}

// Returns whether a sound chunk comes next. If what comes is no chunk at all, sets `damaged_`.
bool TraceReader::Decompress(std::string& content) {
  const std::string word = file_.ReadAt(valid_bytes(), format::kWordBytes);
  if (word.size() < format::kWordBytes) return false;
  const uint64_t size = format::LoadNumber(word);
  if (size > format::kMaxChunkBytes) {
    damaged_ = !BeginsCheckpoint(file_, valid_bytes());
    return false;
  }
  const uint64_t start = valid_bytes() + word.size();
  const std::string frame =
      file_.ReadAt(start, std::min<uint64_t>(size, std::max(file_.Size(), start) - start));
  if (frame.size() < size) {
    // If the bytes that are there hold a whole frame, the file is not cut: the size is damaged.
    damaged_ = format::WholeFrameBytes(frame) != 0;
    return false;
  }
  chunk_bytes_ = word.size() + size;
  damaged_ =
      !format::Decompress(zstd_.get(), frame, window_.bytes(), format::kMaxChunkBytes, content);
  return !damaged_;
}

bool TraceReader::ReadFromThisFile() {
  std::string content;
  while (end_ || !Decompress(content)) {
    const uint64_t checkpoint_bytes = CheckpointBytesAt(file_, valid_bytes());
    if (checkpoint_bytes == 0) return false;
    offset_ += checkpoint_bytes;
    damaged_ = false;
  }
  window_.Append(content);
  damaged_ = !decoder_.Decode(content, *this);
  if (!damaged_) offset_ += chunk_bytes_;
  return !damaged_;
}

// Returns whether a thinned copy has taken the file's name.
bool TraceReader::FollowThinning() {
  if (IsFileAt(file_.descriptor(), file_.path())) return false;
  std::optional<File> copy = File::OpenIfThere(file_.path(), O_RDONLY);
  CheckpointIndex index = copy ? CheckpointIndex::Find(*copy) : CheckpointIndex();
  if (!copy || index.dropped_bytes <= index_.dropped_bytes || index.checkpoints.empty())
    return false;
  if (offset_ < index.checkpoints.front().resume_offset) throw Overtaken(file_.path());
  file_ = std::move(*copy);
  index_ = std::move(index);
  return true;
}

bool TraceReader::ReadChunk(RecordSink& sink) {
  if (thinned_) {
    throw Error(
        "{} was thinned: its first {} events are gone, and the checkpoints that held their figures "
        "are damaged or cut off, so none of its figures can be known",
        file_.path().native(), thinned_->events);
  }
  if (damaged_ || (offset_ == 0 && !ReadHeader())) return false;
  sink_ = &sink;
  try {
    if (ReadFromThisFile()) return true;
  } catch (const Error&) {
    // On a network file system, a file that has been replaced can no longer be read.
    if (!FollowThinning()) throw;
    return ReadFromThisFile();
  }
  return !damaged_ && !end_ && FollowThinning() && ReadFromThisFile();
}

void TraceReader::ReadAll(RecordSink& sink) {
  while (ReadChunk(sink)) {
  }
}

void TraceReader::OnFact(const Fact& fact) {
  if (std::holds_alternative<ProcessInfo>(fact)) has_process_ = true;
  if (const auto* progress = std::get_if<Progress>(&fact)) progress_ = *progress;
  if (const auto* end = std::get_if<End>(&fact)) end_ = *end;
  if (const auto* thinned = std::get_if<Thinned>(&fact)) thinned_ = *thinned;
  if (const auto* device = std::get_if<DeviceIdentity>(&fact)) devices_.push_back(*device);
  sink_->OnFact(fact);
}

}  // namespace vramtrace
