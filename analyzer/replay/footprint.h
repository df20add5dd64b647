// What the driver says that a process holds on a device, set against what the trace explains.
#pragma once

#include <cstdint>
#include <optional>

#include "trace/records.h"

namespace vramtrace {

class Footprint {
 public:
  struct Remainder {
    uint64_t bytes = 0;

    // Samples are not in step with calls. One is exact if no call was under way: nothing changed
    // since the sample before it, which gave the same figure.
    bool exact = false;
  };

  // `peak` is the highest use so far. `freeing` says that a free may not have returned yet.
  void Add(const DeviceSample& sample, uint64_t reserved, uint64_t peak, bool freeing);

  // The driver's blocks have changed.
  void Disturb() { quiet_at_.reset(); }

  // From the best sample that is nearest the peak: the first after it, or else the last before.
  const std::optional<Remainder>& remainder() const { return remainder_; }

  // The sample in which the whole device was fullest.
  const std::optional<DeviceSample>& fullest() const { return fullest_; }

 private:
  std::optional<uint64_t> quiet_at_;
  std::optional<Remainder> remainder_;
  uint64_t peak_when_sampled_ = 0;
  std::optional<DeviceSample> fullest_;
};

}  // namespace vramtrace
