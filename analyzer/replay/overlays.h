// Blocks that may lie over the same memory: Metal's buffers on the program's own pages, and the
// resources of a placement heap. Each byte counts once, for the oldest live block that covers it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "trace/records.h"

namespace vramtrace {

class Overlays {
 public:
  // Returns the bytes that count for the event's block.
  uint64_t Add(const Event& event);

  // Returns the other blocks that take over some of its bytes, each with how many.
  std::vector<std::pair<uint64_t, uint64_t>> Remove(uint64_t address);

 private:
  struct Range {
    uint64_t address;
    uint64_t begin;
    uint64_t end;
  };

  absl::flat_hash_map<uint64_t, std::vector<Range>> ranges_;  // By what they lie in; oldest first.
  absl::flat_hash_map<uint64_t, uint64_t> lies_in_;
};

}  // namespace vramtrace
