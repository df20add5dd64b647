// Why is more reserved on a device than is in use?
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/analysis.h"
#include "replay/segment_map.h"

namespace vramtrace {

// A segment that cannot be given back, since a block lives in it.
struct PinnedSegment {
  uint64_t bytes = 0;
  uint64_t free_bytes = 0;
  uint64_t blocks = 0;
  Block pin;  // The largest of them.
};

// The free bytes in an allocator's segments at one moment, by why they are free.
struct Cache {
  enum Reason { kFreeSegments, kSplitSegments, kOtherStreams, kGraphPools, kArena };

  Reason main_reason() const;

  std::array<uint64_t, 5> bytes = {};              // By Reason.
  std::vector<PinnedSegment> split_segments = {};  // The most free bytes first.
  uint64_t streams = 0;  // That have a cache, beside the one that is asked about.
  std::optional<Block> largest_of_streams = {};  // The largest segment for each of the last three.
  std::optional<Block> largest_of_graphs = {};
  std::optional<Block> largest_arena = {};
};

// `stream` is the one whose cache is not another's. By default it is that with the most in use.
Cache SplitCache(const std::vector<Block>& blocks, std::optional<uint64_t> stream = {});

// A device at the peak of its reserved memory.
struct Reserved {
  // Whether the peak of what is in use, or what was reserved at that, would give a wrong idea.
  bool is_much_unused() const;
  bool has_own_peak() const;
  bool is_much_rounded() const;

  const ProcessAnalysis* process;
  Device device;
  const Account* account;
  uint64_t bytes = 0;
  uint64_t in_use_bytes = 0;
  std::vector<Holding> holdings = {};  // Largest first.
  uint64_t rounding_bytes = 0;         // A part of the tensors' holding.
  uint64_t rounded_blocks = 0;         // Those that are a tenth larger than was asked for, or more.
  std::optional<Block> most_rounded = {};
  Cache cache = {};
};

// Below this, the difference is an allocator's usual rounding of segments.
bool IsMuchUnused(uint64_t reserved_peak, uint64_t in_use_peak);

// The arena that a framework took before it knew what the program needs: half the device or more.
std::optional<Block> FindPreallocation(const Account& account);

// Empty if no allocator had a cache on that device at the time.
std::optional<Reserved> SplitReserved(const ProcessAnalysis& process, Device device);

}  // namespace vramtrace
