// Why did a device run out, and who held its memory?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/snapshot.h"

namespace vramtrace {

struct OutOfMemory {
  enum Cause { kLiveBlocks, kHugeRequest, kFragmentation, kOtherProcesses, kLimit };

  // `snapshot` is of a device's last out-of-memory, and must outlive this.
  explicit OutOfMemory(const Snapshot& snapshot);

  const char* CauseName() const;
  std::string Explain() const;  // The cause, for people.

  const Snapshot& snapshot;
  Failure failure;
  uint64_t count = 0;  // Of all on this device.
  uint64_t in_use_bytes = 0;
  uint64_t cached_bytes = 0;  // Free in the allocator's segments.
  std::optional<uint64_t> largest_gap;

  // From the driver. Where it has no figure for the process, what no call explains is in `others`.
  std::optional<uint64_t> capacity;
  std::optional<uint64_t> unexplained_bytes;
  std::optional<uint64_t> others_bytes;

  Cause cause = kLiveBlocks;
};

// The process's devices that ran out.
std::vector<Snapshot> SnapshotsAtOutOfMemory(const Analysis& analysis,
                                             const ProcessAnalysis& process);

std::string FormatOutOfMemory(const OutOfMemory& verdict, size_t line_limit);

}  // namespace vramtrace
