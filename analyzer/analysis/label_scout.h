// Replays a process ahead of a second pass, to learn what each block will turn out to be. That a
// block is an activation or a gradient is known only after its allocation.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/second_pass.h"

namespace vramtrace {

class LabelScout : private LedgerObserver {
 public:
  // A block that lives longer than this, but not to the end, keeps the labels that it has by then.
  static constexpr uint64_t kAllocationsAhead = 1 << 17;

  LabelScout(const Analysis& analysis, const ProcessAnalysis& process)
      : process_(process), pass_(analysis, process) {}

  // Takes the second pass's changes in order. It gives a block the same labels at each.
  Labels LabelsOf(const Change& change);

 private:
  void OnChange(const Change& change) override;
  void ReadUpTo(uint64_t serial);

  const ProcessAnalysis& process_;
  SecondPass pass_;
  bool has_ended_ = false;
  uint64_t reached_ = 0;                          // The last serial of the second pass.
  absl::flat_hash_map<uint64_t, Labels> labels_;  // By serial.
};

}  // namespace vramtrace
