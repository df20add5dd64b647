// Turns records into the uncompressed content of a chunk, and back. A chunk holds its events, as
// columns, and then its facts. Each fact is a tag, a length and its fields, so a reader can skip
// kinds and trailing fields that it does not know, and give defaults to fields that are missing.
//
// Use one encoder or decoder for a whole trace, since a chunk's events refer to earlier chunks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/packed_events.h"
#include "trace/records.h"

namespace vramtrace {

class ChunkEncoder {
 public:
  void Add(const Event& event) {
    events_.Add(event);
    ++events_since_fact_;
  }
  void Add(const Fact& fact);

  size_t size() const { return events_.size() + facts_.size(); }

  // Each returns the chunk and begins the next. The parts compress best separately.
  std::vector<std::string> TakeParts();
  std::string Take();

 private:
  EventPacker events_;
  std::string facts_;
  std::string
      event_counts_;  // For each fact, the number of events between it and the previous fact.
  uint64_t events_since_fact_ = 0;
};

class ChunkDecoder {
 public:
  // Returns false at the first malformed record, having delivered those before it.
  bool Decode(std::string_view bytes, RecordSink& sink);

  void Serialize(auto& archive) { archive(events_); }

 private:
  EventUnpacker events_;
};

// Decodes a chunk that refers to no earlier one.
inline bool DecodeChunk(std::string_view bytes, RecordSink& sink) {
  return ChunkDecoder().Decode(bytes, sink);
}

}  // namespace vramtrace
