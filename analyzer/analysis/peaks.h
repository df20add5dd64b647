// A run's peaks on every kind of memory, and how they compare with another's.
#pragma once

#include <vector>

#include "analysis/analysis.h"

namespace vramtrace {

// The highest peak that any of a rank's processes has on one device.
struct DevicePeak {
  Device device;
  uint64_t bytes = 0;
  uint64_t reserved_bytes = 0;
};

// Highest first. The CPU is among them only in a run that has no memory of a GPU's.
std::vector<DevicePeak> DevicePeaks(const Analysis& run);

struct PeakChange {
  uint64_t growth() const { return after - std::min(after, before); }
  // 0 unless it is on a GPU, and much of it is unused.
  uint64_t reserved_growth() const;

  Device device;  // As the later run has it.
  uint64_t before = 0;
  uint64_t after = 0;
  uint64_t reserved_before = 0;
  uint64_t reserved_after = 0;
};

// One for each of the later run's peaks, the largest growth first. Runs may get other GPUs, so
// those pair off by their peaks, and one that has no match is set against the earlier run's
// fullest.
std::vector<PeakChange> ComparePeaks(const Analysis& before, const Analysis& after);

}  // namespace vramtrace
