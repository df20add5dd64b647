#include "format/reserved.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/names.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr size_t kMostPinsInJson = 32;
// A few streams are a design, and many are a mistake.
constexpr uint64_t kManyStreams = 4;

const Framework& FrameworkOf(const std::optional<Block>& block) {
  return Frameworks()[block ? block->framework : kNoFramework];
}

}  // namespace

std::string FormatPin(const PinnedSegment& segment, const Replay& replay) {
  return fmt::format("{} from {} {} a segment of {}", FormatBytes(segment.pin.bytes),
                     FormatPlace(segment.pin.site, replay),
                     segment.blocks == 1 ? "pins"
                                         : fmt::format("and {} pin", FormatCount(segment.blocks - 1,
                                                                                 "other block")),
                     FormatBytes(segment.bytes));
}

Parts CacheParts(const Cache& cache, const Replay& replay) {
  Parts parts;
  if (cache.bytes[Cache::kFreeSegments] > 0)
    parts.emplace_back(cache.bytes[Cache::kFreeSegments], "cache in free segments");
  if (!cache.split_segments.empty())
    parts.emplace_back(
        cache.bytes[Cache::kSplitSegments],
        "cache in split segments: " + FormatPin(cache.split_segments.front(), replay));
  if (cache.largest_of_streams) {
    parts.emplace_back(
        cache.bytes[Cache::kOtherStreams],
        fmt::format("cache of {}, taken at {}", FormatCount(cache.streams, "other stream"),
                    FormatPlace(cache.largest_of_streams->site, replay)));
  }
  if (cache.largest_of_graphs)
    parts.emplace_back(cache.bytes[Cache::kGraphPools],
                       "cache in CUDA graphs' private pools, taken at " +
                           FormatPlace(cache.largest_of_graphs->site, replay));
  if (cache.largest_arena)
    parts.emplace_back(cache.bytes[Cache::kArena],
                       fmt::format("free in {}'s arena", FrameworkOf(cache.largest_arena).name));
  std::stable_sort(parts.begin(), parts.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  return parts;
}

std::string FormatCacheAdvice(const Cache& cache, Cache::Reason reason) {
  switch (reason) {
    case Cache::kOtherStreams:
      return cache.streams >= kManyStreams
                 ? "each stream has a cache of its own: make the stream once, and use it again"
                 : "each stream has a cache of its own: do this work on one stream";
    case Cache::kGraphPools:
      return "a graph lends its pool to nothing else: delete the graph when done, or let graphs "
             "share one pool";
    case Cache::kSplitSegments: {
      const Framework& framework = FrameworkOf(
          cache.split_segments.empty() ? std::nullopt
                                       : std::optional(cache.split_segments.front().pin));
      return framework.fragmentation_setting.empty()
                 ? ""
                 : fmt::format("set {}", framework.fragmentation_setting);
    }
    case Cache::kFreeSegments:
    case Cache::kArena:
      break;
  }
  return {};
}

std::string FormatReservedAdvice(const Reserved& reserved) {
  if (reserved.is_much_rounded() && reserved.most_rounded) {
    return fmt::format("each block is rounded up{}: pack those from {} in one buffer",
                       reserved.device.kind == DeviceKind::kPinned ? " to a power of two" : "",
                       FormatPlace(reserved.most_rounded->site, *reserved.process->replay));
  }
  if (const std::optional<Block> arena = FindPreallocation(*reserved.account);
      arena && reserved.is_much_unused()) {
    return fmt::format("{} takes its arena at the start; if others need the device, set {}",
                       FrameworkOf(arena).name, FrameworkOf(arena).growth_setting);
  }
  return reserved.is_much_unused() && reserved.device.is_gpu()
             ? FormatCacheAdvice(reserved.cache, reserved.cache.main_reason())
             : "";
}

json::Json CacheJson(const Cache& cache, const Replay& replay) {
  json::Json pins = json::Json::array();
  for (const PinnedSegment& segment : cache.split_segments) {
    if (pins.size() == kMostPinsInJson) break;
    pins.push_back(json::With({{"segment_bytes", segment.bytes},
                               {"free_bytes", segment.free_bytes},
                               {"bytes", segment.pin.bytes}},
                              json::Place(replay.sites()[segment.pin.site])));
  }
  return {{"free_segment_bytes", cache.bytes[Cache::kFreeSegments]},
          {"split_segment_bytes", cache.bytes[Cache::kSplitSegments]},
          {"stream_cache_bytes", cache.bytes[Cache::kOtherStreams]},
          {"graph_pool_bytes", cache.bytes[Cache::kGraphPools]},
          {"arena_bytes", cache.bytes[Cache::kArena]},
          {"streams", cache.streams},
          {"pins", std::move(pins)}};
}

json::Json ReservedJson(const Reserved& reserved) {
  uint64_t workspace_bytes = 0;
  for (const Holding& holding : reserved.holdings)
    workspace_bytes += holding.role == Role::kWorkspace ? holding.bytes : 0;
  json::Json row = json::Whose(*reserved.process, reserved.device);
  row.update({{"peak_bytes", reserved.bytes},
              {"in_use_bytes", reserved.in_use_bytes},
              {"rounding_bytes", reserved.rounding_bytes},
              {"workspace_bytes", workspace_bytes}});
  row.update(CacheJson(reserved.cache, *reserved.process->replay));
  row["advice"] = json::OrNull(FormatReservedAdvice(reserved));
  return row;
}

}  // namespace vramtrace
