// How well does the allocator use a device? Its counters, as torch.cuda.memory_stats() has them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "replay/allocator_stats.h"
#include "views/moment.h"
#include "views/ranks.h"

namespace vramtrace {

struct Stats {
  // Of the heaviest device. Counters run up to `moment`. Ratios are taken at it too or, if there is
  // none, where the device ran out or else at its peak. Throws if there is no such device or
  // moment.
  Stats(const Analysis& analysis, const std::optional<Moment>& moment);

  // Those that can be known, under PyTorch's names.
  std::vector<std::pair<const char*, const PoolCounters*>> Counters() const;
  std::vector<std::pair<const char*, uint64_t>> Counts() const;

  Contender subject;
  AllocatorStats counters;
  Moment ratios_at;
  std::optional<uint64_t> capacity;
  std::optional<double> fragmentation;
  std::optional<double> utilisation;
  std::optional<double> reservation;
  std::optional<double> waste;
  std::vector<std::string> advice;
};

std::string FormatStats(const Stats& stats, const Analysis& analysis);

}  // namespace vramtrace
