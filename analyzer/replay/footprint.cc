#include "replay/footprint.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {

void Footprint::Add(const DeviceSample& sample, const Moment& moment) {
  // One from after the process's end is better than none, and worse than any other.
  const bool after_end = sample.reach == SampleReach::kProcess && sample.process_bytes == 0;
  if (after_end && latest_) return;
  latest_ = sample;
  if (sample.reach < SampleReach::kProcess) latest_->process_bytes = moment.reserved;
  if (!fullest_ ||
      std::tie(sample.reach, sample.used_bytes) > std::tie(fullest_->reach, fullest_->used_bytes)) {
    fullest_ = latest_;
  }
  if (sample.reach < SampleReach::kProcess || after_end) return;
  // Samples are not in step with calls. None was under way if nothing has changed since the sample
  // before this one, and both give the same figure.
  const bool settled = sample.reach == SampleReach::kInStep ||
                       (!moment.freeing && quiet_at_ == sample.process_bytes);
  quiet_at_ = sample.process_bytes;
  // The process has grown since, or is being taken apart.
  if (sample.process_bytes < moment.reserved) return;

  uint64_t bytes = sample.process_bytes - moment.reserved;
  if (settled) lowest_ = std::min(lowest_.value_or(bytes), bytes);
  const bool better = !remainder_ || settled > was_settled_ ||
                      (settled == was_settled_ && peak_when_sampled_ < moment.peak);
  if (!better) return;
  // A pool may still hold what was freed into it, and at the peak those bytes are blocks.
  bytes -= std::min(moment.back_in_pools, bytes - std::min(bytes, lowest_.value_or(0)));
  remainder_ = {bytes, settled && moment.back_in_pools == 0};
  was_settled_ = settled;
  peak_when_sampled_ = moment.peak;
}

}  // namespace vramtrace
