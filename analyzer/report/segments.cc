#include "report/segments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "replay/segment_map.h"

namespace vramtrace::report {
namespace {

constexpr size_t kMostSegments = 200;
constexpr size_t kMostClusters = 8000;

// A block, or neighbours that are too small to tell apart.
struct Cluster {
  uint64_t offset;
  uint64_t bytes;
  uint64_t blocks;
  const Block* largest;
};

std::vector<Cluster> ClustersOf(const Segment& segment) {
  const uint64_t too_small = segment.whole.bytes / 500;
  std::vector<Cluster> clusters;
  for (const auto& [address, block] : segment.blocks) {
    const uint64_t offset = address - segment.whole.address;
    Cluster* last = clusters.empty() ? nullptr : &clusters.back();
    if (last == nullptr ||
        std::max({offset - last->offset - last->bytes, last->bytes, block.bytes}) > too_small) {
      clusters.push_back({offset, block.bytes, 1, &block});
      continue;
    }
    last->bytes = offset + block.bytes - last->offset;
    ++last->blocks;
    if (block.bytes > last->largest->bytes) last->largest = &block;
  }
  return clusters;
}

uint64_t FreeBytes(const Segment* segment) { return segment->whole.bytes - segment->used_bytes; }

}  // namespace

Json Segments(const std::vector<Block>& blocks, const ReportSection& section, Tables& tables) {
  const SegmentMap map(blocks);
  std::vector<const Segment*> segments;
  uint64_t bytes = 0;
  uint64_t free_bytes = 0;
  for (const auto& [address, segment] : map.segments()) {
    segments.push_back(&segment);
    bytes += segment.whole.bytes;
    free_bytes += FreeBytes(&segment);
  }
  uint64_t mapped_bytes = 0;
  for (const Block& block : blocks) {
    if (block.role == Role::kSegment && !IsSegmentWithAddress(block)) mapped_bytes += block.bytes;
  }
  std::stable_sort(segments.begin(), segments.end(),
                   [](const Segment* a, const Segment* b) { return FreeBytes(a) > FreeBytes(b); });

  Json shown = Json::array();
  size_t clusters_shown = 0;
  for (const Segment* segment : segments) {
    if (shown.size() == kMostSegments || clusters_shown > section.Share(kMostClusters)) break;
    Json runs = Json::array();
    for (const Cluster& cluster : ClustersOf(*segment))
      runs.push_back({cluster.offset, cluster.bytes, cluster.blocks,
                      tables.KindIndex(*cluster.largest, section.replay())});
    clusters_shown += runs.size();
    shown.push_back({{"address", fmt::format("{:#x}", segment->whole.address)},
                     {"bytes", segment->whole.bytes},
                     {"free", FreeBytes(segment)},
                     {"runs", std::move(runs)}});
  }
  return {{"count", segments.size()},        {"bytes", bytes},         {"free", free_bytes},
          {"largest_gap", map.LargestGap()}, {"mapped", mapped_bytes}, {"shown", std::move(shown)}};
}

}  // namespace vramtrace::report
