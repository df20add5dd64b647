// Records as bytes. Each is a tag, a length and its fields, so that a reader skips kinds and
// trailing fields that it does not know, and gives defaults to fields that are not there.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trace/packed_events.h"
#include "trace/records.h"

namespace vramtrace {

// Each of these serves one trace, since a chunk's events refer to earlier chunks'.
class ChunkEncoder {
 public:
  void Add(const Event& event) {
    events_.Add(event);
    ++run_;
  }
  void Add(const Fact& fact);

  size_t size() const { return events_.size() + facts_.size(); }

  // The chunk, in parts that are best compressed apart.
  std::vector<std::string> TakeParts();
  std::string Take();

 private:
  EventPacker events_;
  std::string facts_;
  std::string runs_;  // How many events come just before each fact.
  uint64_t run_ = 0;
};

class ChunkDecoder {
 public:
  // Returns false at the first malformed record, having delivered those before it.
  bool Decode(std::string_view bytes, RecordSink& sink);

 private:
  EventUnpacker events_;
};

// Of a chunk that refers to no other.
inline bool DecodeChunk(std::string_view bytes, RecordSink& sink) {
  return ChunkDecoder().Decode(bytes, sink);
}

}  // namespace vramtrace
