#pragma once

#include <zstd.h>

#include <memory>
#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "trace/codec.h"
#include "trace/history.h"
#include "trace/records.h"

namespace vramtrace {

class NewerFormat : public Error {
 public:
  using Error::Error;
};

// Streams a trace, which may still be growing, cut short or damaged. It holds one chunk at a time.
class TraceReader : private RecordSink {
 public:
  explicit TraceReader(const Path& path);

  // Delivers the next chunk. Returns false if no whole one is there, for now or for good. Throws if
  // the file is not a trace, or is of a newer format.
  bool ReadChunk(RecordSink& sink);
  void ReadAll(RecordSink& sink);

  uint64_t valid_bytes() const { return offset_; }
  bool damaged() const { return damaged_; }
  bool has_process() const { return has_process_; }
  const Progress& progress() const { return progress_; }
  std::optional<Ending> ending() const { return ending_; }

 private:
  bool ReadHeader();
  bool Decode(const std::string& frame);
  void OnEvent(const Event& event) override { sink_->OnEvent(event); }
  void OnEvents(std::span<const Event> events) override { sink_->OnEvents(events); }
  void OnFact(const Fact& fact) override;

  File file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string content_;
  History history_;
  ChunkDecoder decoder_;
  RecordSink* sink_ = nullptr;
  uint64_t offset_ = 0;
  bool damaged_ = false;
  bool has_process_ = false;
  Progress progress_;
  std::optional<Ending> ending_;
};

}  // namespace vramtrace
