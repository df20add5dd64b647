// Decides which of the things that repeat in a process are its steps.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "analysis/loop_tracker.h"

namespace vramtrace {

// Fewer turns than this show no growth, and one more is needed to say that there is none.
inline constexpr uint64_t kFewestTurns = 4;

// Whether the program itself says where its turns are.
inline bool IsExplicit(const Loop& loop) {
  return loop.is_marks || loop.phase == Phase::kOptimizer || loop.phase == Phase::kBackward;
}

class LoopChooser {
 public:
  // The tracker must not change while this is in use.
  explicit LoopChooser(const LoopTracker& tracker);

  // These give null if there is none.
  const Loop* main() const { return main_; }
  // The loop that goes on through `span`, on the thread that `own` is on.
  const Loop* Around(Span span, const Loop& own) const;

  // False for set-up, and for what comes with each of a model's layers.
  bool CanBeSteps(const Loop& loop) const;
  // Whether such a pass begins within `span`, on the thread that `own` is on.
  bool HasPass(Phase phase, Span span, const Loop& own) const;

  // One for each that the lines of a loop have in common.
  const std::vector<const Loop*>& distinct() const { return distinct_; }
  uint64_t end() const { return end_; }
  uint64_t allocations() const { return allocations_; }  // Of blocks in use.

 private:
  void FindLayers(const LoopTracker& tracker);
  const Loop* FindMain() const;

  uint64_t end_;
  uint64_t allocations_ = 0;
  std::vector<const Loop*> distinct_;  // Those with the most turns first.
  std::vector<const Loop*> passes_;
  absl::flat_hash_set<const Loop*> per_layer_;
  const Loop* main_ = nullptr;
};

}  // namespace vramtrace
