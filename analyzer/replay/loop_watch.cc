#include "replay/loop_watch.h"

#include <algorithm>

namespace vramtrace {
namespace {

// A guess can depend on how far the step under way has got.
constexpr size_t kMostGuesses = 3;

// Each costs time, so one is dropped once the run is so many times as long as when it last led.
constexpr uint64_t kGuessLifetime = 6;

}  // namespace

void LoopWatch::Add(std::span<const Movement> movements) {
  while (!movements.empty()) {
    const std::span part =
        movements.first(std::min<uint64_t>(movements.size(), next_guess_ - steps_.changes()));
    steps_.Add(part);
    for (Guess& guess : guesses_) guess.holdings.Add(part);
    if (steps_.changes() == next_guess_) GuessLoop();
    movements = movements.subspan(part.size());
  }
}

void LoopWatch::GuessLoop() {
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

const StepHoldings* LoopWatch::HoldingsIn(const Loop& loop) const {
  const auto guess = std::find_if(guesses_.begin(), guesses_.end(), [&loop](const Guess& known) {
    return known.holdings.Covers(loop);
  });
  return guess != guesses_.end() ? &guess->holdings : nullptr;
}

}  // namespace vramtrace
