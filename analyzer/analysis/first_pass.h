// What the first pass over a process notes beside its ledger: how many changes there were, its
// loop, and the blocks at an out-of-memory. The summary then seldom needs a second pass.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/loop_tracker.h"
#include "replay/ledger.h"

namespace vramtrace {

// A device as it ran out of memory.
struct OomSnapshot {
  uint64_t number = 0;  // Account::out_of_memory.
  uint64_t request_us = 0;
  std::optional<DeviceSample> sample;
  std::vector<Block> blocks;  // In no order.
};

class FirstPassObserver : public LedgerObserver {
 public:
  explicit FirstPassObserver(const Ledger& ledger) : ledger_(ledger) {}

  void OnChange(const Change& change) override;
  void OnMark(const Mark& /*mark*/) override { ++marks_; }

  uint64_t changes() const { return changes_; }
  uint64_t marks() const { return marks_; }
  const LoopTracker& loops() const { return loops_; }

  // Null if the device ran out too often for a snapshot to be taken each time.
  const OomSnapshot* LastOutOfMemory(Device device, const Account& at_end) const;

 private:
  void TakeSnapshot(const Change& failure);

  const Ledger& ledger_;
  uint64_t changes_ = 0;
  uint64_t marks_ = 0;
  std::map<Device, OomSnapshot> snapshots_;
  uint64_t slots_scanned_ = 0;
  LoopTracker loops_;
};

}  // namespace vramtrace
