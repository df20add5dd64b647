// The sums of one device in one process.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "replay/block.h"
#include "replay/footprint.h"
#include "replay/holders.h"
#include "replay/tally.h"

namespace vramtrace {

// An allocation that failed.
struct Failure {
  // The same in CUDA's runtime and driver, and in HIP. A framework gives no status.
  static constexpr int kVendorsOutOfMemory = 2;

  bool is_for_memory() const { return status == 0 || status == kVendorsOutOfMemory; }

  Block request;  // Its serial is that of the last allocation before it.
  int status = 0;
  uint32_t thread = 0;
  uint64_t in_use_bytes = 0;
  bool is_over_limit = false;  // A pool refused it, and did not ask the driver for more.

  void Serialize(auto& archive) { archive(request, status, thread, in_use_bytes, is_over_limit); }
};

struct Account {
  static constexpr size_t kMostEarlierFailures = 15;

  const Tally& operator[](Layer layer) const { return tallies[static_cast<size_t>(layer)]; }
  Tally& operator[](Layer layer) { return tallies[static_cast<size_t>(layer)]; }

  // Whose the bytes in use were at their peak, largest first.
  std::vector<Holding> HoldingsAtPeak() const { return holders.AtPeak(peak_in_use()); }
  uint64_t CacheAtPeak() const {
    return reserved_at_peak - std::min(reserved_at_peak, peak_in_use());
  }
  uint64_t peak_in_use() const { return (*this)[Layer::kInUse].totals().peak_bytes; }

  std::array<Tally, kLayers.size()> tallies;
  Holders holders;
  uint64_t tensor_bytes = 0;  // Of the live tensors, before the allocator's rounding.
  uint64_t reserved_at_peak = 0;
  Footprint footprint;
  uint64_t stream_ordered_bytes = 0;  // Of the driver layer.
  uint64_t stream_ordered_at_peak = 0;
  bool has_stream_ordered = false;
  std::optional<Block> largest_arena;  // It is a direct block if its allocator is not hooked.
  // A segment's failure does not count: the framework retries with success, or reports its own.
  std::optional<Failure> last_failure;
  // The failures that were for lack of memory, and that PyTorch did not retry with success.
  uint64_t out_of_memory = 0;
  std::optional<Failure> last_out_of_memory;
  std::vector<Failure> earlier_out_of_memory;  // The first kMostEarlierFailures before that one.
  // Whether the stack that last ran out has allocated since: on any thread, and on the same one.
  bool has_succeeded_since = false;
  bool has_retried_since = false;

  void Serialize(auto& archive) {
    archive(tallies, holders, tensor_bytes, reserved_at_peak, footprint, stream_ordered_bytes,
            stream_ordered_at_peak, has_stream_ordered, largest_arena, last_failure, out_of_memory,
            last_out_of_memory, earlier_out_of_memory, has_succeeded_since, has_retried_since);
  }
};

}  // namespace vramtrace
