// The processes and devices that a report shows, and how much room each gets.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/leaks.h"
#include "analysis/out_of_memory.h"

namespace vramtrace::report {

struct ReportSection : ProcessDevice {
  // Its part of a limit that holds for the whole page.
  size_t Share(size_t limit) const {
    return static_cast<size_t>(static_cast<double>(limit) * share);
  }

  const Analysis* analysis;
  double share = 0;      // 0 for a section that gets its figures, and no charts.
  Leaks leaks{process};  // With the lines of this device alone.
  std::optional<OutOfMemory> out_of_memory{};
};

// Those that ran out first, then those that grow, then GPUs, then the heaviest.
std::vector<ReportSection> FindSections(const Analysis& analysis);

}  // namespace vramtrace::report
