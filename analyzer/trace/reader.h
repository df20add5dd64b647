// Reads a trace file, one chunk at a time. The file may still be growing, or be cut short or
// damaged: the reader delivers every record before that point, and can be asked again later.
#pragma once

#include <zstd.h>

#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file.h"
#include "trace/codec.h"
#include "trace/compression_window.h"
#include "trace/records.h"

namespace vramtrace {

// The trace is of an older or a newer format than this vramtrace reads.
class UnsupportedFormat : public Error {
 public:
  using Error::Error;
};

class TraceReader : private RecordSink {
 public:
  explicit TraceReader(const Path& path);

  // Delivers the records of the next chunk. Returns false if the file has no further whole chunk,
  // which may change if it is still growing. Throws an Error if the file is not a trace, and
  // UnsupportedFormat if it is of another format.
  bool ReadChunk(RecordSink& sink);
  void ReadAll(RecordSink& sink);

  // These describe what has been read so far.
  uint64_t valid_bytes() const { return offset_; }  // The header and the whole chunks.
  bool damaged() const { return damaged_; }
  bool has_process() const { return has_process_; }
  const Progress& progress() const { return progress_; }
  const std::optional<End>& end() const { return end_; }

 private:
  bool ReadHeader();
  bool Decompress(const std::string& frame, std::string& content);

  // Records pass through the reader on their way to `sink_`, so that it can note the facts above.
  void OnEvent(const Event& event) override { sink_->OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    sink_->OnEvents(events, calls);
  }
  void OnFact(const Fact& fact) override;

  File file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  CompressionWindow window_;
  ChunkDecoder decoder_;
  RecordSink* sink_ = nullptr;
  uint64_t offset_ = 0;
  bool damaged_ = false;
  bool has_process_ = false;
  Progress progress_;
  std::optional<End> end_;
};

}  // namespace vramtrace
