#include "views/layout.h"

#include <algorithm>

namespace vramtrace {

Layout::Layout(const std::vector<Block>& blocks) {
  std::vector<const Block*> ordered;
  ordered.reserve(blocks.size());
  for (const Block& block : blocks) ordered.push_back(&block);
  std::stable_sort(ordered.begin(), ordered.end(), [](const Block* a, const Block* b) {
    return std::pair(a->address, IsInUse(a->role)) < std::pair(b->address, IsInUse(b->role));
  });
  uint64_t free_from = 0;
  for (const Block* block : ordered) {
    if (IsSegmentWithAddress(*block)) {
      segments.push_back({block, {}});
      free_from = block->address;
    } else if (block->role == Role::kSegment) {
      mapped_bytes += block->bytes;
    } else if (!IsInUse(block->role)) {
      continue;
    } else if (!segments.empty() && block->address >= free_from &&
               LiesIn(*block, segments.back().whole->address, segments.back().whole->bytes)) {
      segments.back().blocks.push_back(block);
      free_from = block->address + block->bytes;
    } else {
      loose.push_back(block);
    }
  }
}

}  // namespace vramtrace
