#include "replay/footprint.h"

#include <algorithm>
#include <tuple>

namespace vramtrace {

void Footprint::Add(const DeviceSample& sample, const LedgerState& ledger) {
  // A sample from after the process's end is used only if there is no other.
  const bool after_end = sample.reach == SampleReach::kProcess && sample.process_bytes == 0;
  if (after_end && latest_) return;
  latest_ = sample;
  if (sample.reach < SampleReach::kProcess) latest_->process_bytes = ledger.reserved;
  if (!fullest_ ||
      std::tie(sample.reach, sample.used_bytes) > std::tie(fullest_->reach, fullest_->used_bytes)) {
    fullest_ = latest_;
  }
  if (sample.reach < SampleReach::kProcess || after_end) return;
  // A sample may be taken during a call. It is settled if no call can have been under way: the
  // ledger has not changed since the previous sample, and both give the same figure.
  const bool settled = sample.reach == SampleReach::kInStep ||
                       (!ledger.freeing && unchanged_since_ == sample.process_bytes);
  unchanged_since_ = sample.process_bytes;
  // The process has grown since the sample was taken, or is exiting.
  if (sample.process_bytes < ledger.reserved) return;

  uint64_t bytes = sample.process_bytes - ledger.reserved;
  if (settled) lowest_ = std::min(lowest_.value_or(bytes), bytes);
  const bool better = !remainder_ || settled > was_settled_ ||
                      (settled == was_settled_ && peak_when_sampled_ < ledger.peak);
  if (!better) return;
  // A pool may still hold what was freed into it, and at the peak those bytes are blocks.
  bytes -= std::min(ledger.back_in_pools, bytes - std::min(bytes, lowest_.value_or(0)));
  remainder_ = {bytes, settled && ledger.back_in_pools == 0};
  was_settled_ = settled;
  peak_when_sampled_ = ledger.peak;
}

}  // namespace vramtrace
