// Blocks that may lie over the same memory: Metal's buffers on the program's own pages, and the
// resources of a placement heap. Each byte counts once, for the oldest live block that covers it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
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

  void Serialize(auto& archive) { archive(addresses_, overlays_, added_); }

 private:
  // Ranges are sorted by what they lie in, and then by the bit width of their size. Those of one
  // width that reach an offset all begin shortly before it.
  struct Range {
    auto operator<=>(const Range&) const = default;

    uint64_t object;
    int width;
    uint64_t begin;
    uint64_t end;

    void Serialize(auto& archive) { archive(object, width, begin, end); }
  };

  struct Overlay {
    Range range;
    uint64_t serial;

    void Serialize(auto& archive) { archive(range, serial); }
  };

  // The oldest block of each range that overlaps `range`, by serial.
  std::map<uint64_t, std::pair<uint64_t, Range>> OldestOver(const Range& range) const;

  std::map<Range, std::map<uint64_t, uint64_t>> addresses_;  // For each range, by serial.
  absl::flat_hash_map<uint64_t, Overlay> overlays_;          // By address.
  uint64_t added_ = 0;
};

}  // namespace vramtrace
