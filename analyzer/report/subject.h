// The processes and devices that a report shows, and how much room each gets.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "views/leaks.h"
#include "views/ranks.h"
#include "views/snapshot.h"

namespace vramtrace::report {

struct Subject : Contender {
  // Its part of a limit that holds for the whole page.
  size_t Share(size_t limit) const {
    return static_cast<size_t>(static_cast<double>(limit) * share);
  }

  const Analysis* analysis;
  std::vector<Leak> leaks{};
  std::optional<Loop> loop{};
  std::optional<uint64_t> host_bytes_per_step{};
  std::optional<Snapshot> ran_out{};
  double share = 0;  // 0 for one that gets its figures, and no charts.
};

// Those that ran out first, then those that grow, then GPUs, then the heaviest.
std::vector<Subject> FindSubjects(const Analysis& analysis);

}  // namespace vramtrace::report
