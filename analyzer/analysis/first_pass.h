// What the first pass over a process notes beside its ledger: how many changes there were, its
// loops, what each stack's blocks did, and the blocks at an out-of-memory and at the peak of
// reserved memory. The summary then seldom needs a second pass.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "analysis/keepers.h"
#include "analysis/peak_blocks.h"
#include "analysis/recent_allocations.h"
#include "analysis/stack_history.h"
#include "analysis/step_window.h"
#include "replay/ledger.h"

namespace vramtrace {

// A device as it ran out of memory.
struct OomSnapshot {
  uint64_t number = 0;  // Account::out_of_memory.
  uint64_t request_us = 0;
  std::optional<DeviceSample> sample;
  std::vector<Block> blocks;  // In no order.

  // The serials of the attempt that failed, from after the last complete work or failure. If no
  // work was completed between the two, also those of the attempt before.
  Span attempt = {};
  Span attempt_before = {};
  std::optional<uint64_t> rest_of_step = {};  // See RecentAllocations.
  Lives lives = {};
  absl::flat_hash_map<uint64_t, Keeping> kept =
      {};  // By serial: what the next walk to find it said.
};

// What kept a stack's blocks, by the walk that found the most. A function's locals are gone by the
// exit, or have become garbage, so a later walk may know less.
struct StackKeepers {
  KeeperTally in_use;
  KeeperTally garbage;
};

struct PeakNotes {
  Device device;
  PeakBlocks in_use = {};
  // Of all the moments at which the most is reserved, the one with the most in use. It begins with
  // an allocator's first segment.
  std::optional<PeakBlocks> reserved = {};
  StepWindow window = {};           // It begins with the first pass.
  uint64_t most_before_passes = 0;  // In use.
};

class FirstPassObserver : public LedgerObserver {
 public:
  FirstPassObserver(const Catalog& catalog, const Ledger& ledger)
      : catalog_(catalog), ledger_(ledger), tree_(catalog) {}

  void OnChange(const Change& change) override;
  void OnMark(const Mark& mark) override;
  void OnPass(const Event& event) override { loops_.BeginPass(event); }

  void OnWalk(const Event& event, const Block* kept) override;

  uint64_t changes() const { return changes_; }
  uint64_t marks() const { return marks_; }
  const LoopTracker& loops() const { return loops_; }
  const StackHistories& histories() const { return histories_; }

  // Null if the device ran out too often for a snapshot to be taken each time.
  const OomSnapshot* LastOutOfMemory(Device device, const Account& at_end) const;
  // Null if no walk has found a block of it.
  const StackKeepers* FindKeepers(const StackHistory& stack) const;
  // Null if the device has never had a block.
  const PeakNotes* FindPeaks(Device device) const;

 private:
  PeakNotes& PeaksOf(Device device);
  void NotePeaks(const Change& change);
  void TakeSnapshot(const Change& failure);

  const Catalog& catalog_;
  const Ledger& ledger_;
  uint64_t changes_ = 0;
  uint64_t marks_ = 0;
  CallTree tree_;
  LoopTracker loops_{tree_};
  StackHistories histories_{tree_, loops_};
  RecentAllocations recent_;
  std::vector<PeakNotes> peaks_;
  std::map<Device, OomSnapshot> snapshots_;
  std::map<Device, Span> last_attempts_;
  uint64_t slots_scanned_ = 0;
  absl::flat_hash_map<uint32_t, StackKeepers> keepers_;  // By the stack's number.
  absl::flat_hash_map<uint32_t, StackKeepers> this_walk_;
};

}  // namespace vramtrace
