#pragma once

#include <span>
#include <vector>

#include "replay/step_holdings.h"
#include "replay/steps.h"

namespace vramtrace {

// Looks for the loop, and meanwhile follows each line through the steps of its best guesses.
class LoopWatch {
 public:
  void Add(std::span<const Movement> movements);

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
