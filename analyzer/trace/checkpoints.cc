#include "trace/checkpoints.h"

#include <algorithm>
#include <memory>

#include "trace/archive.h"
#include "trace/framing.h"

namespace vramtrace {
namespace {

// A checkpoint stands between two guards. Each is a magic, the size of the whole, and that size
// with its bits inverted. Either guard lets a reader step over the checkpoint.
constexpr std::string_view kOpeningMagic = "\xff\xff\xff\xffVRTCHECK";
constexpr std::string_view kClosingMagic = "\xff\xff\xff\xffVRTCLOSE";
constexpr size_t kSizeBytes = 8;
constexpr size_t kGuardBytes = kOpeningMagic.size() + 2 * kSizeBytes;

constexpr size_t kMostStateBytes = size_t{16} << 30;
constexpr size_t kSearchBytes = size_t{256} << 10;

std::string Guard(std::string_view magic, uint64_t size) {
  return std::string(magic) + format::StoreNumber(size, kSizeBytes) +
         format::StoreNumber(~size, kSizeBytes);
}

// 0 unless the bytes begin with such a guard.
uint64_t SizeInGuard(std::string_view magic, std::string_view bytes) {
  if (bytes.size() < kGuardBytes) return 0;
  const uint64_t size = format::LoadNumber(bytes.substr(magic.size()), kSizeBytes);
  return size > 2 * kGuardBytes && bytes.starts_with(Guard(magic, size)) ? size : 0;
}

bool Fits(const File& trace, uint64_t position, uint64_t size) {
  return size <= std::max(trace.Size(), position) - position;
}

enum Part { kIndexPart, kStatePart };

std::optional<std::string> ReadPart(const File& trace, uint64_t position, Part part) {
  const uint64_t size = SizeInGuard(kOpeningMagic, trace.ReadAt(position, kGuardBytes));
  if (size == 0 || !Fits(trace, position, size)) return std::nullopt;
  const std::string frames = trace.ReadAt(position + kGuardBytes, size - 2 * kGuardBytes);
  const size_t index_bytes = format::WholeFrameBytes(frames);
  const std::string_view all = frames;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string content;
  if (!format::Decompress(zstd.get(),
                          part == kIndexPart ? all.substr(0, index_bytes) : all.substr(index_bytes),
                          {}, kMostStateBytes, content))
    return std::nullopt;
  return content;
}

std::optional<CheckpointIndex> ReadIndex(const File& trace, uint64_t position) {
  const std::optional<std::string> content = ReadPart(trace, position, kIndexPart);
  if (!content) return std::nullopt;
  CheckpointIndex index;
  Loader load(*content);
  load(index.checkpoints);
  if (index.checkpoints.empty() || index.checkpoints.back().offset < position) return std::nullopt;
  index.SetDroppedBytes(index.checkpoints.back().offset - position);
  return index;
}

}  // namespace

CheckpointIndex CheckpointIndex::Find(const File& trace) {
  for (uint64_t end = trace.Size(); end > 0;) {
    const uint64_t start = end - std::min<uint64_t>(end, kSearchBytes);
    const std::string bytes = trace.ReadAt(start, end - start + kOpeningMagic.size() - 1);
    std::vector<uint64_t> found;
    for (size_t at = 0; (at = bytes.find(kOpeningMagic, at)) != std::string::npos; ++at)
      found.push_back(start + at);
    for (; !found.empty(); found.pop_back()) {
      if (std::optional<CheckpointIndex> index = ReadIndex(trace, found.back())) return *index;
    }
    end = start;
  }
  return {};
}

std::optional<std::string> CheckpointIndex::ReadState(const File& trace,
                                                      const Checkpoint& checkpoint) const {
  return ReadPart(trace, checkpoint.offset - dropped_bytes, kStatePart);
}

void CheckpointIndex::SetDroppedBytes(uint64_t bytes) {
  dropped_bytes = bytes;
  std::erase_if(checkpoints, [bytes](const Checkpoint& checkpoint) {
    return checkpoint.resume_offset < bytes + format::kHeaderBytes ||
           checkpoint.offset < checkpoint.resume_offset;
  });
}

std::string FrameCheckpoint(const std::vector<Checkpoint>& index, std::string_view state) {
  Saver save;
  save(index);
  const std::string frames = format::Compress(save.bytes()).append(state);
  const uint64_t size = frames.size() + 2 * kGuardBytes;
  return Guard(kOpeningMagic, size) + frames + Guard(kClosingMagic, size);
}

bool BeginsCheckpoint(const File& trace, uint64_t position) {
  return kOpeningMagic.starts_with(trace.ReadAt(position, kOpeningMagic.size()));
}

uint64_t CheckpointBytesAt(const File& trace, uint64_t position) {
  const std::string first = trace.ReadAt(position, kGuardBytes);
  if (first.size() < kGuardBytes) return 0;
  if (const uint64_t size = SizeInGuard(kOpeningMagic, first))
    return Fits(trace, position, size) ? size : 0;

  // If the opening guard is damaged, the next closing one leads back to here.
  for (uint64_t start = position, end = trace.Size(); start < end; start += kSearchBytes) {
    const std::string bytes =
        trace.ReadAt(start, std::min(end - start, uint64_t{kSearchBytes + kGuardBytes}));
    for (size_t at = 0; (at = bytes.find(kClosingMagic, at)) != std::string::npos; ++at) {
      if (const uint64_t size = SizeInGuard(kClosingMagic, std::string_view(bytes).substr(at)))
        return start + at + kGuardBytes - position == size ? size : 0;
    }
  }
  return 0;
}

}  // namespace vramtrace
