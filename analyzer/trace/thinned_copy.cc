#include "trace/thinned_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <optional>

#include "trace/framing.h"
#include "trace/reader.h"

namespace vramtrace {
namespace {

constexpr size_t kPieceBytes = size_t{4} << 20;

Path CopyOf(const Path& trace) { return trace.native() + ".thinning"; }

std::optional<Checkpoint> ChooseFirstKept(const File& trace, const CheckpointIndex& index) {
  const uint64_t size = trace.Size();
  std::error_code unknown;
  const std::filesystem::space_info disk = std::filesystem::space(trace.path(), unknown);
  // The copy must not fill the disk that the program writes to.
  const uint64_t room = disk.capacity > 0 ? disk.available / 2 : UINT64_MAX;
  const auto kept_from = [&](const Checkpoint& checkpoint) {
    return size - (checkpoint.resume_offset - index.dropped_bytes);
  };
  std::optional<Checkpoint> first;
  int sound = 0;
  for (auto next = index.checkpoints.rbegin(); next != index.checkpoints.rend(); ++next) {
    if (sound == 2 && kept_from(*next) > std::min(size / 2, room)) break;
    if (sound < 2 && index.ReadState(trace, *next)) ++sound;
    first = *next;
  }
  const bool is_worth_it = first && kept_from(*first) <= std::min(size / 4 * 3, room);
  return sound == 2 && is_worth_it ? first : std::nullopt;
}

// The header, and a chunk that still says whose trace it is if its checkpoints are lost.
std::string Opening(const Path& trace, uint64_t dropped_events) {
  struct FirstChunk : RecordSink {
    void OnEvent(const Event& /*event*/) override {}
    void OnFact(const Fact& fact) override {
      if (std::holds_alternative<ProcessInfo>(fact)) encoder.Add(fact);
    }

    ChunkEncoder encoder;
  } chunk;
  TraceReader(trace).ReadChunk(chunk);
  chunk.encoder.Add(Thinned{dropped_events});
  const std::string frame = format::Compress(chunk.encoder.Take());
  return format::Header() + format::StoreNumber(frame.size()) + frame;
}

}  // namespace

ThinnedCopy::ThinnedCopy(File original)
    : original_(std::move(original)),
      copy_(CopyOf(original_.path()), O_WRONLY | O_CREAT | O_EXCL | O_APPEND) {}

std::unique_ptr<ThinnedCopy> ThinnedCopy::Begin(const Path& trace) {
  File original(trace, O_RDONLY);
  const CheckpointIndex index = TraceReader(trace).FindCheckpoints();
  const std::optional<Checkpoint> first = ChooseFirstKept(original, index);
  if (!first) return nullptr;
  const std::string opening = Opening(trace, first->events);
  if (first->resume_offset - index.dropped_bytes <= opening.size()) return nullptr;

  RemoveUnfinished(trace);
  std::unique_ptr<ThinnedCopy> thinned(new ThinnedCopy(std::move(original)));
  std::error_code keeps_the_default;
  std::filesystem::permissions(thinned->copy_.path(),
                               std::filesystem::status(trace, keeps_the_default).permissions(),
                               keeps_the_default);
  thinned->copy_.Write(opening);
  thinned->position_ = first->resume_offset - index.dropped_bytes;
  thinned->dropped_bytes_ = first->resume_offset - opening.size();
  return thinned;
}

void ThinnedCopy::RemoveUnfinished(const Path& trace) { unlink(CopyOf(trace).c_str()); }

bool ThinnedCopy::Step() {
  const std::string piece = original_.ReadAt(position_, kPieceBytes);
  copy_.Write(piece);
  // Else a power cut could leave the trace's name to an empty file.
  copy_.Sync();
  position_ += piece.size();
  if (piece.size() == kPieceBytes) return false;
  copy_.RenameTo(trace());
  return true;
}

}  // namespace vramtrace
