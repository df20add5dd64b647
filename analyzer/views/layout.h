// Which of a moment's blocks lie in which segment.
#pragma once

#include <vector>

#include "replay/block.h"

namespace vramtrace {

// Memory that an allocator maps piece by piece has a handle, and no address.
inline bool IsSegmentWithAddress(const Block& block) {
  return block.role == Role::kSegment && block.memory != Memory::kPhysical;
}

inline bool LiesIn(const Block& block, uint64_t address, uint64_t bytes) {
  const uint64_t offset = block.address - address;
  return !IsDriver(block.api) && offset < bytes && block.bytes <= bytes - offset;
}

struct Layout {
  struct Segment {
    const Block* whole;
    std::vector<const Block*> blocks;  // By address, and none overlaps another.
  };

  // `blocks` must outlive it.
  explicit Layout(const std::vector<Block>& blocks);

  std::vector<Segment> segments;    // By address.
  std::vector<const Block*> loose;  // In use, and in none of them.
  uint64_t mapped_bytes = 0;        // Of segments that have no address.
};

}  // namespace vramtrace
