// Why did a device run out, and who held its memory?
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/contents.h"
#include "analysis/reserved.h"
#include "analysis/savings.h"
#include "analysis/snapshot.h"

namespace vramtrace {

// A device's last out-of-memory.
struct OutOfMemory {
  enum Cause { kLiveBlocks, kHugeRequest, kFragmentation, kOtherProcesses, kLimit, kOtherPool };

  const Replay& replay() const { return snapshot.replay(); }

  Snapshot snapshot;
  Block request;
  uint64_t count = 0;  // Of all on this device.
  Cause cause = kLiveBlocks;
  bool has_recovered = false;
  bool is_over_limit = false;  // A pool refused, and did not ask the driver for more.
  bool is_growing =
      false;  // This step would have fitted but for the gaps, and later ones would not.
  bool blames_request = false;  // The request is more to blame than the lines that hold memory.
  std::vector<BlockGroup> holders = {};  // By line, largest first.
  uint64_t in_use_bytes = 0;
  uint64_t cached_bytes = 0;  // Free in the allocator's segments.
  std::optional<uint64_t> largest_gap = {};
  Cache cache = {};
  Contents contents = {};
  std::vector<Keeper> keepers = {};
  // Those that hold much, but for the model and the graph of the pass that failed.
  std::vector<Keeper> suspicious_keepers = {};
  std::vector<Saving> savings = {};  // If live blocks were the cause, and the program failed.

  // What the whole step would have had in use, going by an earlier one.
  std::optional<uint64_t> step_bytes = {};
  // The part of `in_use_bytes` that the failed attempt added. Empty if its start is not known.
  std::optional<uint64_t> attempt_bytes = {};
  uint64_t earlier_attempt_bytes = 0;  // That an attempt which had just failed still held.
  // If an optimizer failed while it copied all parameters at once: that copy so far, with the
  // request.
  uint64_t bulk_update_bytes = 0;
  // These come from the driver. If it has no figure for the process, `others_bytes` includes what
  // no call explains.
  std::optional<uint64_t> capacity = {};
  uint64_t driver_reserve_bytes = 0;  // What the device has beyond its capacity.
  std::optional<uint64_t> unexplained_bytes = {};
  std::optional<uint64_t> others_bytes = {};
};

// The snapshot must have been taken at Moment::kOutOfMemory.
OutOfMemory ExplainOutOfMemory(Snapshot snapshot);

// One for each of the process's devices that ran out.
std::vector<OutOfMemory> FindOutOfMemory(const Analysis& analysis, const ProcessAnalysis& process);

}  // namespace vramtrace
