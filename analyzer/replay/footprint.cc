#include "replay/footprint.h"

#include <tuple>

namespace vramtrace {

void Footprint::Add(const DeviceSample& sample, uint64_t reserved, uint64_t peak, bool freeing) {
  if (!fullest_ ||
      std::tie(sample.reach, sample.used_bytes) > std::tie(fullest_->reach, fullest_->used_bytes)) {
    fullest_ = sample;
  }
  if (sample.reach < SampleReach::kProcess) return;
  const bool exact =
      sample.reach == SampleReach::kInStep || (!freeing && quiet_at_ == sample.process_bytes);
  quiet_at_ = sample.process_bytes;
  // The process has grown since, or is being taken apart.
  if (sample.process_bytes < reserved) return;
  if (!remainder_ || exact > remainder_->exact ||
      (exact == remainder_->exact && peak_when_sampled_ < peak)) {
    remainder_ = {sample.process_bytes - reserved, exact};
    peak_when_sampled_ = peak;
  }
}

}  // namespace vramtrace
