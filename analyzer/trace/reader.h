// Reads a trace file, one chunk at a time. The file may still be growing, or be cut short or
// damaged: the reader delivers every record before that point, and can be asked again later. It
// steps over checkpoints, and follows the file if that is thinned meanwhile.
#pragma once

#include <zstd.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "trace/checkpoints.h"
#include "trace/codec.h"
#include "trace/compression_window.h"
#include "trace/records.h"

namespace vramtrace {

// The trace is of an older or a newer format than this vramtrace reads.
class UnsupportedFormat : public Error {
 public:
  using Error::Error;
};

// The trace was thinned past the point that its reader had reached.
class Overtaken : public Error {
 public:
  explicit Overtaken(const Path& trace)
      : Error("{} was thinned while it was being read; try again", trace.native()) {}
};

class TraceReader : private RecordSink {
 public:
  explicit TraceReader(const Path& path);

  // Delivers the records of the next chunk. Returns false if the file has no further whole chunk,
  // which may change if it is still growing. Throws an Error if the file is not a trace, and
  // UnsupportedFormat if it is of another format.
  bool ReadChunk(RecordSink& sink);
  void ReadAll(RecordSink& sink);

  // To begin at a checkpoint, call these and then Serialize, before any chunk is read.
  const CheckpointIndex& FindCheckpoints();
  std::optional<std::string> ReadState(const Checkpoint& checkpoint) const {
    return index_.ReadState(file_, checkpoint);
  }
  void Serialize(auto& archive) {
    archive(offset_, window_, decoder_, events_, has_process_, progress_, end_, devices_);
  }

  // These describe what has been read so far.
  uint64_t offset() const { return offset_; }  // As a Checkpoint counts it.
  uint64_t valid_bytes() const;                // Of the file.
  uint64_t events() const { return events_; }
  bool damaged() const { return damaged_; }
  bool has_process() const { return has_process_; }
  const Progress& progress() const { return progress_; }
  const std::optional<End>& end() const { return end_; }
  const std::vector<DeviceIdentity>& devices() const { return devices_; }
  const CheckpointIndex& index() const { return index_; }

 private:
  bool ReadHeader();
  bool ReadFromThisFile();
  bool Decompress(std::string& content);
  bool FollowThinning();

  // Records pass through the reader on their way to `sink_`, so that it can note the facts above.
  void OnEvent(const Event& event) override {
    ++events_;
    sink_->OnEvent(event);
  }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    events_ += events.size();
    sink_->OnEvents(events, calls);
  }
  void OnFact(const Fact& fact) override;

  File file_;
  uint32_t version_ = 0;
  CheckpointIndex index_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  CompressionWindow window_;
  ChunkDecoder decoder_;
  RecordSink* sink_ = nullptr;
  uint64_t offset_ = 0;
  uint64_t chunk_bytes_ = 0;  // Of the chunk that was last decompressed.
  uint64_t events_ = 0;
  bool damaged_ = false;
  bool has_process_ = false;
  Progress progress_;
  std::optional<End> end_;
  std::optional<Thinned> thinned_;
  std::vector<DeviceIdentity> devices_;
};

}  // namespace vramtrace
