#pragma once

#include <deque>
#include <future>
#include <optional>

#include "trace/chunk_reader.h"
#include "trace/codec.h"
#include "trace/records.h"

namespace vramtrace {

// Streams the records of a trace, which may still be growing, cut short or damaged.
class TraceReader : private RecordSink {
 public:
  explicit TraceReader(const Path& path) : chunks_(path) {}

  // Lets another thread decompress the chunks to come, if the trace is long.
  void ReadAhead() { reads_ahead_ = true; }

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
  struct Supply {
    std::deque<Chunk> chunks;
    bool has_more = false;  // So it seems.
  };

  void Resupply();
  Supply ReadSupply();

  void OnEvent(const Event& event) override { sink_->OnEvent(event); }
  void OnEvents(std::span<const PackedEvent> events) override { sink_->OnEvents(events); }
  void OnFact(const Fact& fact) override;

  ChunkDecoder decoder_;
  RecordSink* sink_ = nullptr;
  uint64_t offset_ = 0;
  bool damaged_ = false;
  bool has_process_ = false;
  Progress progress_;
  std::optional<Ending> ending_;

  bool reads_ahead_ = false;
  std::deque<Chunk> supply_;
  ChunkReader chunks_;  // Another thread's, while there is a next supply.
  std::future<Supply> next_supply_;
};

}  // namespace vramtrace
