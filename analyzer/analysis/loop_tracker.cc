#include "analysis/loop_tracker.h"

#include <algorithm>
#include <optional>

namespace vramtrace {
namespace {

// The likely loop can depend on how far the current step has got, so several guesses are kept.
constexpr size_t kMostGuesses = 3;
// Each guess costs time. One is dropped once the run is this many times as long as when it last
// led.
constexpr uint64_t kGuessLifetime = 6;

}  // namespace

void LoopTracker::Add(const UsageDelta& delta) {
  steps_.Add(delta);
  for (Guess& guess : guesses_) guess.holdings.Add(delta);
  if (steps_.changes() == next_guess_) GuessLoop();
}

void LoopTracker::GuessLoop() {
  next_guess_ += next_guess_ / 2;
  const std::optional<Loop> loop = steps_.LikelyLoop();
  if (!loop) return;
  auto guess = std::find_if(guesses_.begin(), guesses_.end(),
                            [&loop](const Guess& known) { return known.holdings.Follows(*loop); });
  if (guess == guesses_.end()) {
    if (guesses_.size() == kMostGuesses) guesses_.pop_back();
    guess = guesses_.insert(guesses_.end(), {StepHoldings(*loop, steps_)});
  }
  guess->best_at = steps_.changes();
  std::rotate(guesses_.begin(), guess, guess + 1);
  while (guesses_.back().best_at < steps_.changes() / kGuessLifetime) guesses_.pop_back();
}

const StepHoldings* LoopTracker::HoldingsIn(const Loop& loop) const {
  const auto guess = std::find_if(guesses_.begin(), guesses_.end(), [&loop](const Guess& known) {
    return known.holdings.Covers(loop);
  });
  return guess != guesses_.end() ? &guess->holdings : nullptr;
}

}  // namespace vramtrace
