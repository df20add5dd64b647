// Where an allocator's blocks lie in its segments, and so which gaps it has.
#pragma once

#include <cstdint>
#include <map>

#include "replay/block.h"

namespace vramtrace {

// Only segments with addresses are mapped: those that an allocator maps piece by piece have none.
class SegmentMap {
 public:
  // A change in the gaps of segments that hold a block. An empty segment is no such gap: it can be
  // given back whole.
  struct GapChange {
    int64_t count = 0;
    int64_t bytes = 0;
  };

  // Each takes any block, and ignores what is neither a segment nor in one.
  GapChange Add(const Block& block);
  GapChange Remove(const Block& block);

  // Empty segments count too.
  uint64_t LargestGap() const;

 private:
  using Extents = std::map<uint64_t, uint64_t>;  // Sizes by address.

  struct Segment {
    uint64_t bytes = 0;
    Extents blocks;
  };

  using Segments = std::map<uint64_t, Segment>;

  Segments::iterator Around(const Block& block);
  static GapChange OnTaking(Segments::iterator segment, Extents::iterator block);

  Segments segments_;
};

}  // namespace vramtrace
