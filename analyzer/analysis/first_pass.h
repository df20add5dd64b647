// What the first pass over a process notes beside its ledger: how many changes there were, its
// loops, what each stack's blocks did, the blocks at an out-of-memory and at the peaks, and a
// coarse timeline. So most views need no second pass, and survive the thinning of a trace.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/coarse_timeline.h"
#include "analysis/keepers.h"
#include "analysis/mark_sampler.h"
#include "analysis/peak_blocks.h"
#include "analysis/recent_allocations.h"
#include "analysis/stack_history.h"
#include "analysis/step_window.h"
#include "analysis/trend.h"
#include "replay/ledger.h"

namespace vramtrace {

// A device as it ran out of memory.
struct OomSnapshot {
  // In no order.
  std::vector<Block> Blocks(const Ledger& ledger, Device device) const {
    return uncopied ? uncopied->Blocks(ledger, device) : blocks;
  }

  uint64_t number = 0;  // Account::out_of_memory.
  uint64_t request_us = 0;
  std::optional<DeviceSample> sample;
  // The blocks are copied, with the labels that they had then, unless failures come too fast.
  std::vector<Block> blocks;
  std::optional<MomentBlocks> uncopied = {};

  // The serials of the attempt that failed, from after the last complete work or failure. If no
  // work was completed between the two, also those of the attempt before.
  Span attempt = {};
  Span attempt_before = {};
  std::optional<uint64_t> rest_of_step = {};  // See RecentAllocations.
  Lives lives = {};
  absl::flat_hash_map<uint64_t, Keeping> kept =
      {};  // By serial: what the next walk to find it said.

  void Serialize(auto& archive) {
    archive(number, request_us, sample, blocks, uncopied, attempt, attempt_before, rest_of_step,
            lives, kept);
  }
};

// What kept a stack's blocks, by the walk that found the most. A function's locals are gone by the
// exit, or have become garbage, so a later walk may know less.
struct StackKeepers {
  KeeperTally in_use;
  KeeperTally garbage;

  void Serialize(auto& archive) { archive(in_use, garbage); }
};

struct PeakNotes {
  Device device;
  PeakBlocks in_use = {};
  // Of all the moments at which the most is reserved, the one with the most in use. It begins with
  // an allocator's first segment.
  std::optional<PeakBlocks> reserved = {};
  StepWindow window = {};           // It begins with the first pass.
  uint64_t most_before_passes = 0;  // In use.
  uint64_t last_change_us = 0;
  CoarseTimeline timeline = {};
  Trend trend = {};
  // The last, and the one before, which counts as the last again if PyTorch's retry succeeds.
  std::vector<OomSnapshot> failures = {};
  Span last_attempt = {};

  void Serialize(auto& archive) {
    archive(device, in_use, reserved, window, most_before_passes, last_change_us, timeline, trend,
            failures, last_attempt);
  }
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

  // Null if the device has never run out.
  const OomSnapshot* LastOutOfMemory(Device device, const Account& at_end) const;
  // Null if no walk has found a block of it.
  const StackKeepers* FindKeepers(const StackHistory& stack) const;
  // Null if the device has never had a block.
  const PeakNotes* FindPeaks(Device device) const;
  const std::vector<PeakNotes>& devices() const { return peaks_; }
  // Their instants have a count for each of `devices()` that there was by then.
  const MarkSampler& sampled_marks() const { return sampled_marks_; }

  void Serialize(auto& archive) {
    archive(changes_, marks_, tree_, loops_, histories_, recent_, peaks_, sampled_marks_,
            slots_scanned_, keepers_, this_walk_);
  }

 private:
  PeakNotes& PeaksOf(Device device);
  void NotePeaks(const Change& change, PeakNotes& peaks);
  void TakeSnapshot(const Change& failure, PeakNotes& peaks);

  const Catalog& catalog_;
  const Ledger& ledger_;
  uint64_t changes_ = 0;
  uint64_t marks_ = 0;
  CallTree tree_;
  LoopTracker loops_{tree_};
  StackHistories histories_{tree_, loops_};
  RecentAllocations recent_;
  std::vector<PeakNotes> peaks_;
  MarkSampler sampled_marks_;
  uint64_t slots_scanned_ = 0;
  absl::flat_hash_map<uint32_t, StackKeepers> keepers_;  // By the stack's number.
  absl::flat_hash_map<uint32_t, StackKeepers> this_walk_;
};

}  // namespace vramtrace
