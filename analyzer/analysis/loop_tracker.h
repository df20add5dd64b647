// Looks for the main loop, and meanwhile follows each line through the steps of its best guesses.
// If a guess was right and early enough, the search for leaks needs no second pass.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/step_holdings.h"
#include "analysis/steps.h"

namespace vramtrace {

// Looks for the loop, and meanwhile follows each line through the steps of its best guesses.
class LoopTracker {
 public:
  void Add(const UsageDelta& delta);

  const StepFinder& steps() const { return steps_; }

  // Null unless the loop was guessed during its warm-up.
  const StepHoldings* HoldingsIn(const Loop& loop) const;

 private:
  struct Guess {
    StepHoldings holdings;
    uint64_t best_at = 0;  // When it was last the likely loop, in changes.
  };

  void GuessLoop();

  StepFinder steps_;
  std::vector<Guess> guesses_;  // The latest first.
  uint64_t next_guess_ = 256;   // In changes.
};

}  // namespace vramtrace
