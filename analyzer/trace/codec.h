// Records as bytes. Each is a tag, a length and its fields, so that a reader skips kinds and
// trailing fields that it does not know, and gives defaults to fields that are not there.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "trace/records.h"

namespace vramtrace {

// Times and addresses are relative to the previous event's, within one chunk.
class ChunkEncoder {
 public:
  void Add(const Event& event);
  void Add(const Fact& fact);

  size_t size() const { return bytes_.size(); }
  std::string Take() {
    previous_ = {};
    return std::exchange(bytes_, {});
  }

 private:
  std::string bytes_;
  Event previous_;
};

// Returns false at the first malformed record, having delivered those before it.
bool DecodeChunk(std::string_view bytes, RecordSink& sink);

}  // namespace vramtrace
