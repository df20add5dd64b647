// How well does the allocator use a device? Its counters, as torch.cuda.memory_stats() has them,
// some ratios, and what to do about them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/moment.h"
#include "analysis/process_device.h"
#include "analysis/reserved.h"
#include "replay/allocator_stats.h"

namespace vramtrace {

struct Advice {
  enum Kind { kFragmented, kNearlyFull, kMostlyIdle, kMuchUnused };

  Kind kind;
  // The line to look at: the one that holds the most, or for the cache, that reserved the most.
  std::optional<LineTotals> line;
  FrameworkId framework = kNoFramework;  // That reserved memory at that line.
};

struct Stats {
  ProcessDevice device;
  AllocatorStats counters;
  Moment ratios_at;
  std::optional<uint64_t> capacity = {};
  std::optional<double> fragmentation =
      {};  // The share of what is reserved that lies between live blocks.
  // These are shares of the capacity: in use, reserved, and reserved but unused.
  std::optional<double> utilisation = {};
  std::optional<double> reservation = {};
  std::optional<double> unused = {};
  std::optional<Reserved> reserved = {};  // Of the whole run.
  std::vector<Advice> advice = {};
};

// Counters run up to `moment`. Ratios are taken at it too or, if there is none, where the device
// ran out, or else at its peak: that of reserved memory, if that is another.
Stats FindStats(const Analysis& analysis, const ProcessDevice& device,
                const std::optional<Moment>& moment);

}  // namespace vramtrace
