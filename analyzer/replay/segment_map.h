// Where an allocator's blocks lie in its segments, and so which gaps it has.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "replay/block.h"

namespace vramtrace {

// Memory that an allocator maps piece by piece has a handle, and no address.
inline bool IsSegmentWithAddress(const Block& block) {
  return block.role == Role::kSegment && block.memory != Memory::kPhysical;
}

inline bool IsMappedSegment(const Block& block) {
  return block.role == Role::kSegment && !IsSegmentWithAddress(block);
}

struct Segment {
  // Calls `visit(address, bytes, block)` for each block and each gap, in the order of their
  // addresses. `block` is null for a gap.
  template <typename Visit>
  void ForEachPart(const Visit& visit) const {
    uint64_t free_from = whole.address;
    const auto visit_gap = [&](uint64_t end) {
      if (end != free_from) visit(free_from, end - free_from, nullptr);
    };
    for (const auto& [address, block] : blocks) {
      visit_gap(address);
      visit(address, block.bytes, &block);
      free_from = address + block.bytes;
    }
    visit_gap(whole.address + whole.bytes);
  }

  Block whole;
  uint64_t used_bytes = 0;
  std::map<uint64_t, Block> blocks = {};  // By address. None overlaps another.
};

class SegmentMap {
 public:
  // A change in the gaps of segments that hold a block. An empty segment is no such gap: it can be
  // given back whole.
  struct GapChange {
    int64_t count = 0;
    int64_t bytes = 0;
  };

  SegmentMap() = default;
  // Of one moment's blocks, in any order.
  explicit SegmentMap(std::vector<Block> blocks);

  // Each takes any block, and ignores what is neither a segment with an address nor in one.
  GapChange Add(const Block& block);
  GapChange Remove(const Block& block);

  // Whether the block's range is within a segment, be the block live or not.
  bool Covers(const Block& block) const { return StartOfSegmentAround(block).has_value(); }
  // Whether the block is one of a segment's `blocks`.
  bool Holds(const Block& block) const;

  uint64_t LargestGap() const;  // Empty segments count too.

  const std::map<uint64_t, Segment>& segments() const { return segments_; }  // By address.

 private:
  std::optional<uint64_t> StartOfSegmentAround(const Block& block) const;

  std::map<uint64_t, Segment> segments_;
};

}  // namespace vramtrace
