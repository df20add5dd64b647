#include "analysis/caching_allocator.h"

#include <algorithm>

namespace vramtrace {
namespace {

constexpr uint64_t kSmallestBlock = 512;
constexpr uint64_t kLargestSmallRequest = 1 << 20;
constexpr uint64_t kSegmentUnit = 2 << 20;
// A request of up to half this size shares a segment with others.
constexpr uint64_t kSharedSegment = 20 << 20;

uint64_t RoundUp(uint64_t bytes, uint64_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

void CachingAllocator::ReleaseFreeSegments() {
  std::erase_if(pieces_, [this](const auto& entry) {
    const auto& [address, piece] = entry;
    if (!piece.is_free || piece.bytes != piece.segment_bytes) return false;
    GapsOf(piece.is_small).erase({piece.bytes, address});
    reserved_ -= piece.bytes;
    return true;
  });
}

bool CachingAllocator::Reserve(uint64_t bytes, bool is_small) {
  const uint64_t size =
      !is_small && bytes < kSharedSegment / 2 ? kSharedSegment : RoundUp(bytes, kSegmentUnit);
  if (size > capacity_ - reserved_) ReleaseFreeSegments();
  if (size > capacity_ - reserved_) return false;
  pieces_[next_address_] = {size, next_address_, size, is_small};
  GapsOf(is_small).emplace(size, next_address_);
  next_address_ += size;
  most_reserved_ = std::max(most_reserved_, reserved_ += size);
  return true;
}

std::optional<uint64_t> CachingAllocator::Allocate(uint64_t bytes) {
  if (bytes > capacity_) return std::nullopt;
  bytes = RoundUp(std::max<uint64_t>(bytes, 1), kSmallestBlock);
  const bool is_small = bytes <= kLargestSmallRequest;
  Gaps& gaps = GapsOf(is_small);
  if (gaps.lower_bound({bytes, 0}) == gaps.end() && !Reserve(bytes, is_small)) return std::nullopt;

  const uint64_t address = gaps.extract(gaps.lower_bound({bytes, 0})).value().second;
  Piece& piece = pieces_.at(address);
  if (const uint64_t rest = piece.bytes - bytes; rest > (is_small ? 0 : kLargestSmallRequest)) {
    pieces_[address + bytes] = {rest, piece.segment, piece.segment_bytes, is_small};
    gaps.emplace(rest, address + bytes);
    piece.bytes = bytes;
  }
  piece.is_free = false;
  return address;
}

void CachingAllocator::Free(uint64_t address) {
  auto entry = pieces_.find(address);
  Gaps& gaps = GapsOf(entry->second.is_small);
  const auto is_gap = [&](auto other) {
    return other->second.is_free && other->second.segment == entry->second.segment;
  };
  if (const auto next = std::next(entry); next != pieces_.end() && is_gap(next)) {
    gaps.erase({next->second.bytes, next->first});
    entry->second.bytes += next->second.bytes;
    pieces_.erase(next);
  }
  if (entry != pieces_.begin() && is_gap(std::prev(entry))) {
    const auto before = std::prev(entry);
    gaps.erase({before->second.bytes, before->first});
    before->second.bytes += entry->second.bytes;
    pieces_.erase(std::exchange(entry, before));
  }
  entry->second.is_free = true;
  gaps.emplace(entry->second.bytes, entry->first);
}

}  // namespace vramtrace
