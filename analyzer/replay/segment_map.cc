#include "replay/segment_map.h"

#include <algorithm>

namespace vramtrace {
namespace {

bool IsMappable(const Block& block) {
  return block.role == Role::kSegment && block.memory != Memory::kPhysical;
}

}  // namespace

SegmentMap::Segments::iterator SegmentMap::Around(const Block& block) {
  auto segment = segments_.upper_bound(block.address);
  if (!IsInUse(block.role) || IsDriver(block.api) || segment == segments_.begin()) {
    return segments_.end();
  }
  --segment;
  const uint64_t offset = block.address - segment->first;
  const bool inside =
      offset < segment->second.bytes && block.bytes <= segment->second.bytes - offset;
  return inside ? segment : segments_.end();
}

SegmentMap::GapChange SegmentMap::OnTaking(Segments::iterator segment, Extents::iterator block) {
  const auto& [bytes, blocks] = segment->second;
  const auto end_of = [](const auto& extent) { return extent.first + extent.second; };
  const auto next = std::next(block);
  const uint64_t gap_start = block == blocks.begin() ? segment->first : end_of(*std::prev(block));
  const uint64_t gap_end = next == blocks.end() ? segment->first + bytes : next->first;
  const int64_t gaps_left = (gap_start < block->first ? 1 : 0) + (end_of(*block) < gap_end ? 1 : 0);
  if (blocks.size() == 1) return {gaps_left, static_cast<int64_t>(bytes - block->second)};
  return {gaps_left - 1, static_cast<int64_t>(-block->second)};
}

SegmentMap::GapChange SegmentMap::Add(const Block& block) {
  if (IsMappable(block)) segments_[block.address] = {block.bytes, {}};
  const auto segment = Around(block);
  if (segment == segments_.end()) return {};
  const auto [extent, is_new] = segment->second.blocks.try_emplace(block.address, block.bytes);
  return is_new ? OnTaking(segment, extent) : GapChange{};
}

SegmentMap::GapChange SegmentMap::Remove(const Block& block) {
  if (IsMappable(block)) segments_.erase(block.address);
  const auto segment = Around(block);
  if (segment == segments_.end()) return {};
  Extents& blocks = segment->second.blocks;
  const auto extent = blocks.find(block.address);
  if (extent == blocks.end()) return {};
  const GapChange taking = OnTaking(segment, extent);
  blocks.erase(extent);
  return {-taking.count, static_cast<int64_t>(-static_cast<uint64_t>(taking.bytes))};
}

uint64_t SegmentMap::LargestGap() const {
  uint64_t largest = 0;
  for (const auto& [start, segment] : segments_) {
    uint64_t free_from = start;
    for (const auto& [address, bytes] : segment.blocks) {
      largest = std::max(largest, address - std::min(address, free_from));
      free_from = address + bytes;
    }
    largest = std::max(largest, start + segment.bytes - free_from);
  }
  return largest;
}

}  // namespace vramtrace
