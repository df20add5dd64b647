// What grows with every step, and what is never freed?
#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/analysis.h"

namespace vramtrace {

struct Leak {
  auto severity() const {
    return std::tuple(bytes_per_step.has_value(), device.has_priority(), bytes_per_step, bytes);
  }

  Device device;
  SiteId site = 0;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  std::optional<uint64_t> bytes_per_step;  // Empty if it is only never freed.
  uint32_t shape = 0;                      // Of the line's largest block.
};

struct Leaks {
  const ProcessAnalysis* process;
  std::optional<Loop> loop;
  std::vector<Leak> lines;  // Those that grow first, and the worst first.
  std::optional<uint64_t> host_bytes_per_step;
};

Leaks FindLeaks(const Analysis& analysis, const ProcessAnalysis& process);

// Of every process but the helpers, the worst first.
std::vector<Leaks> FindLeaks(const Analysis& analysis);

}  // namespace vramtrace
