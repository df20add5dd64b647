#include "replay/segment_map.h"

#include <algorithm>
#include <utility>

namespace vramtrace {
namespace {

using BlockInSegment = std::map<uint64_t, Block>::const_iterator;

// The free range around a block, if the block were not there.
std::pair<uint64_t, uint64_t> RoomAround(const Segment& segment, BlockInSegment block) {
  const auto end_of = [](const Block& other) { return other.address + other.bytes; };
  const auto next = std::next(block);
  return {
      block == segment.blocks.begin() ? segment.whole.address : end_of(std::prev(block)->second),
      next == segment.blocks.end() ? end_of(segment.whole) : next->first};
}

// What taking that block has done to the segment's gaps.
SegmentMap::GapChange GapsTaken(const Segment& segment, BlockInSegment entry) {
  const Block& block = entry->second;
  const auto [start, end] = RoomAround(segment, entry);
  const int64_t gaps_left =
      (start < block.address ? 1 : 0) + (block.address + block.bytes < end ? 1 : 0);
  if (segment.blocks.size() == 1)
    return {gaps_left, static_cast<int64_t>(segment.whole.bytes - block.bytes)};
  return {gaps_left - 1, static_cast<int64_t>(-block.bytes)};
}

}  // namespace

SegmentMap::SegmentMap(std::vector<Block> blocks) {
  // A segment goes before its first block, which has the same address.
  std::stable_sort(blocks.begin(), blocks.end(), [](const Block& a, const Block& b) {
    return std::pair(a.address, IsInUse(a.role)) < std::pair(b.address, IsInUse(b.role));
  });
  for (const Block& block : blocks) Add(block);
}

std::optional<uint64_t> SegmentMap::StartOfSegmentAround(const Block& block) const {
  const auto next = segments_.upper_bound(block.address);
  if (!IsInUse(block.role) || IsDriver(block.api) || next == segments_.begin()) return std::nullopt;
  const Block& whole = std::prev(next)->second.whole;
  const uint64_t offset = block.address - whole.address;
  if (offset >= whole.bytes || block.bytes > whole.bytes - offset) return std::nullopt;
  return whole.address;
}

bool SegmentMap::Holds(const Block& block) const {
  const std::optional<uint64_t> start = StartOfSegmentAround(block);
  if (!start) return false;
  const std::map<uint64_t, Block>& blocks = segments_.at(*start).blocks;
  const auto entry = blocks.find(block.address);
  // Two pools can each have a block at one address.
  return entry != blocks.end() && entry->second.api == block.api &&
         entry->second.name == block.name;
}

SegmentMap::GapChange SegmentMap::Add(const Block& block) {
  if (IsSegmentWithAddress(block)) segments_[block.address] = {block};
  const std::optional<uint64_t> start = StartOfSegmentAround(block);
  if (!start) return {};
  Segment& segment = segments_.at(*start);
  const auto [entry, is_new] = segment.blocks.try_emplace(block.address, block);
  if (!is_new) return {};
  if (const auto [from, to] = RoomAround(segment, entry);
      block.address < from || block.bytes > to - block.address) {
    segment.blocks.erase(
        entry);  // It overlaps a neighbour, as a pool's block inside a tensor does.
    return {};
  }
  segment.used_bytes += block.bytes;
  return GapsTaken(segment, entry);
}

SegmentMap::GapChange SegmentMap::Remove(const Block& block) {
  if (IsSegmentWithAddress(block)) segments_.erase(block.address);
  if (!Holds(block)) return {};
  Segment& segment = std::prev(segments_.upper_bound(block.address))->second;
  const auto entry = segment.blocks.find(block.address);
  const GapChange taken = GapsTaken(segment, entry);
  segment.used_bytes -= entry->second.bytes;
  segment.blocks.erase(entry);
  return {-taken.count, static_cast<int64_t>(-static_cast<uint64_t>(taken.bytes))};
}

uint64_t SegmentMap::LargestGap() const {
  uint64_t largest = 0;
  for (const auto& [start, segment] : segments_) {
    segment.ForEachPart([&largest](uint64_t /*address*/, uint64_t bytes, const Block* block) {
      if (block == nullptr) largest = std::max(largest, bytes);
    });
  }
  return largest;
}

}  // namespace vramtrace
