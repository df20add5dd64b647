// What is the largest batch size, or any other N, that fits the device? Each allocation's size is
// fitted to N by itself, and the largest run is then replayed with those sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/process_device.h"

namespace vramtrace {

struct FitRun {
  uint64_t n;
  const Analysis* analysis;
};

struct Fit {
  Device device;
  uint64_t capacity_bytes = 0;
  std::optional<uint64_t> context_bytes = {};  // Empty if no run has a figure for it.
  std::optional<double> arena_share = {};      // Of the capacity, if a framework keeps to an arena.
  std::optional<uint64_t> largest = {};  // Empty if memory does not grow with N. 0 if nothing fits.
  bool is_curved = false;

  // These are foreseen at `largest`. The last two give the tangent of what is in use there.
  uint64_t peak_bytes = 0;
  uint64_t reserved_bytes = 0;
  int64_t fixed_bytes = 0;
  uint64_t bytes_per_unit = 0;
};

// The runs must have different Ns. Throws if they cannot be compared, or no capacity is known.
Fit FindFit(std::vector<FitRun> runs, std::optional<uint64_t> capacity);

}  // namespace vramtrace
