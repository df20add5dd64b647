#include "analysis/reserved.h"

#include <algorithm>
#include <map>

namespace vramtrace {
namespace {

constexpr uint64_t kMuchBytes = 64 << 20;

void KeepLarger(std::optional<Block>& largest, const Block& block) {
  if (!largest || std::pair(block.bytes, largest->serial) > std::pair(largest->bytes, block.serial))
    largest = block;
}

uint64_t BusiestStream(const std::vector<Block>& blocks, const SegmentMap& map) {
  std::map<uint64_t, uint64_t> in_use;
  for (const auto& [address, segment] : map.segments()) {
    if (!segment.whole.is_captured) in_use[segment.whole.stream] += segment.used_bytes;
  }
  for (const Block& block : blocks) {
    if (IsMappedSegment(block) && !block.is_captured) in_use[block.stream] += block.bytes;
  }
  const auto busiest =
      std::max_element(in_use.begin(), in_use.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return busiest != in_use.end() ? busiest->first : 0;
}

}  // namespace

Cache::Reason Cache::main_reason() const {
  return static_cast<Reason>(std::max_element(bytes.begin(), bytes.end()) - bytes.begin());
}

Cache SplitCache(const std::vector<Block>& blocks, std::optional<uint64_t> stream) {
  const SegmentMap map(blocks);
  const uint64_t own_stream = stream ? *stream : BusiestStream(blocks, map);
  Cache cache;
  std::set<uint64_t> streams;
  const auto count = [&](const Block& segment, uint64_t free_bytes, Cache::Reason if_own) {
    const bool is_arena = !Frameworks()[segment.framework].arena_allocator.empty();
    const Cache::Reason reason = is_arena                       ? Cache::kArena
                                 : segment.is_captured          ? Cache::kGraphPools
                                 : segment.stream != own_stream ? Cache::kOtherStreams
                                                                : if_own;
    cache.bytes.at(reason) += free_bytes;
    if (is_arena) KeepLarger(cache.largest_arena, segment);
    if (reason == Cache::kGraphPools) KeepLarger(cache.largest_of_graphs, segment);
    if (reason == Cache::kOtherStreams) {
      KeepLarger(cache.largest_of_streams, segment);
      streams.insert(segment.stream);
    }
    return reason;
  };

  for (const auto& [address, segment] : map.segments()) {
    const uint64_t free_bytes = segment.whole.bytes - segment.used_bytes;
    if (free_bytes == 0) continue;
    if (count(segment.whole, free_bytes,
              segment.blocks.empty() ? Cache::kFreeSegments : Cache::kSplitSegments) !=
        Cache::kSplitSegments)
      continue;
    std::optional<Block> pin;
    for (const auto& [start, block] : segment.blocks) KeepLarger(pin, block);
    cache.split_segments.push_back(
        {segment.whole.bytes, free_bytes, segment.blocks.size(), pin.value_or(Block{})});
  }
  std::stable_sort(
      cache.split_segments.begin(), cache.split_segments.end(),
      [](const PinnedSegment& a, const PinnedSegment& b) { return a.free_bytes > b.free_bytes; });

  // Which blocks lie in which mapped segments is not known. They are set against the stream's own
  // first, so that no more is blamed on others than is certain.
  uint64_t unplaced = 0;
  std::vector<Block> mapped;
  for (const Block& block : blocks) {
    if (IsMappedSegment(block)) mapped.push_back(block);
    if (block.In(Layer::kFramework) && !IsDriver(block.api) && !map.Covers(block))
      unplaced += block.bytes;
  }
  const auto order = [own_stream](const Block& segment) {
    return std::tuple(segment.is_captured, segment.stream != own_stream, segment.serial);
  };
  std::sort(mapped.begin(), mapped.end(),
            [&order](const Block& a, const Block& b) { return order(a) < order(b); });
  for (const Block& segment : mapped) {
    const uint64_t used = std::min(unplaced, segment.bytes);
    unplaced -= used;
    if (used < segment.bytes) count(segment, segment.bytes - used, Cache::kFreeSegments);
  }
  cache.streams = streams.size();
  return cache;
}

bool IsMuchUnused(uint64_t reserved_peak, uint64_t in_use_peak) {
  return reserved_peak - std::min(reserved_peak, in_use_peak) >
         std::max(kMuchBytes, in_use_peak / 4);
}

bool Reserved::is_much_unused() const { return IsMuchUnused(bytes, account->peak_in_use()); }
bool Reserved::has_own_peak() const { return bytes - bytes / 20 > account->reserved_at_peak; }
bool Reserved::is_much_rounded() const {
  return rounded_blocks > 1 && rounding_bytes > std::max(kMuchBytes / 4, bytes / 8);
}

std::optional<Block> FindPreallocation(const Account& account) {
  const std::optional<Block>& arena = account.largest_arena;
  const std::optional<uint64_t> capacity = account.footprint.capacity();
  const uint64_t reserved = account[Layer::kDriver].totals().peak_bytes;
  return arena && arena->bytes >= reserved - reserved / 10 && capacity &&
                 arena->bytes >= *capacity / 2
             ? arena
             : std::nullopt;
}

std::optional<Reserved> SplitReserved(const ProcessAnalysis& process, Device device) {
  const Ledger& ledger = process.replay->ledger();
  const Account& account = ledger.accounts().at(device);
  const PeakNotes* peaks = process.first_pass->FindPeaks(device);
  if (peaks == nullptr || !peaks->reserved) return std::nullopt;
  const auto [bytes, in_use_bytes] = peaks->reserved->level();
  if (bytes < account[Layer::kDriver].totals().peak_bytes) return std::nullopt;

  const std::vector<Block> blocks = peaks->reserved->Blocks(ledger, device);
  Reserved reserved{&process, device, &account, bytes, in_use_bytes};
  reserved.cache = SplitCache(blocks);
  Holders holders;
  const auto rounding = [](const Block& block) {
    return block.bytes - std::min(block.bytes, block.requested_bytes);
  };
  for (const Block& block : blocks) {
    if (!IsInUse(block.role)) continue;
    holders.ShareOf(block).Move(block.bytes, 0);
    reserved.rounding_bytes += rounding(block);
    if (10 * rounding(block) < block.requested_bytes) continue;
    ++reserved.rounded_blocks;
    if (!reserved.most_rounded || rounding(block) > rounding(*reserved.most_rounded))
      reserved.most_rounded = block;
  }
  reserved.holdings = holders.Now();
  return reserved;
}

}  // namespace vramtrace
