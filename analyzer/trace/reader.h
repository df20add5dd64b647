#pragma once

#include <optional>

#include "trace/chunk_reader.h"
#include "trace/read_ahead.h"
#include "trace/records.h"

namespace vramtrace {

// Streams the records of a trace, which may still be growing, cut short or damaged.
class TraceReader : private RecordSink {
 public:
  explicit TraceReader(const Path& path) : chunks_(path) {}

  // Lets another thread decode the chunks to come, if the trace is long.
  void AllowReadingAhead() { may_read_ahead_ = true; }

  // Delivers the next chunk. Returns false if no whole one is there, for now or for good. Throws if
  // the file is not a trace, or is of a newer format.
  bool ReadChunk(RecordSink& sink);
  void ReadAll(RecordSink& sink);

  uint64_t valid_bytes() const { return valid_bytes_; }
  bool damaged() const { return damaged_; }
  bool has_process() const { return has_process_; }
  const Progress& progress() const { return progress_; }
  const std::optional<End>& end() const { return end_; }

 private:
  void OnEvent(const Event& event) override { sink_->OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events, const Calls& calls) override {
    sink_->OnEvents(events, calls);
  }
  void OnFact(const Fact& fact) override;

  RecordSink* sink_ = nullptr;
  uint64_t valid_bytes_ = 0;
  bool damaged_ = false;
  bool has_process_ = false;
  Progress progress_;
  std::optional<End> end_;

  bool may_read_ahead_ = false;
  ChunkReader chunks_;
  std::optional<ReadAhead> ahead_;
};

}  // namespace vramtrace
