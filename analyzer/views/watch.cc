#include "views/watch.h"

#include <algorithm>

namespace vramtrace {
namespace {

// A guess can depend on how far the step under way has got.
constexpr size_t kMostGuesses = 3;

// Keeping scenes looks at no more than so many blocks for each change.
constexpr uint64_t kSceneWorkPerChange = 2;

bool IsOf(const Watch::Scene& scene, const Account& account) {
  return account.last_out_of_memory && scene.number == account.out_of_memory &&
         scene.request_us == account.last_out_of_memory->request.born_us;
}

}  // namespace

void Watch::OnChange(const Change& change) {
  ++changes_;
  saw_python_ = saw_python_ || change.event.python_stack != 0;
  if (change.kind == Change::kFailed) return KeepScene(change);
  if (!IsStepChange(change)) return;
  steps_.Add(change);
  for (StepHoldings& guess : guesses_) guess.Add(change);
  if (steps_.changes() == next_guess_) GuessLoop();
}

[[gnu::noinline]] void Watch::GuessLoop() {
  next_guess_ += next_guess_ / 2;
  const std::optional<Loop> loop = steps_.LikelyLoop();
  if (!loop) return;
  auto guess = std::find_if(guesses_.begin(), guesses_.end(),
                            [&loop](const StepHoldings& known) { return known.Follows(*loop); });
  if (guess == guesses_.end()) {
    if (guesses_.size() == kMostGuesses) guesses_.pop_back();
    guess = guesses_.emplace(guesses_.end(), *loop, steps_);
  }
  std::rotate(guesses_.begin(), guess, guess + 1);
}

const StepHoldings* Watch::HoldingsIn(const Loop& loop) const {
  const auto guess =
      std::find_if(guesses_.begin(), guesses_.end(),
                   [&loop](const StepHoldings& known) { return known.Covers(loop); });
  return guess != guesses_.end() ? &*guess : nullptr;
}

[[gnu::noinline]] void Watch::KeepScene(const Change& failure) {
  const Account& account = failure.account;
  const Device device = failure.block.device;
  Scene scene{account.out_of_memory, failure.event.time_us, account.footprint.latest(), {}};
  if (ledger_ == nullptr || !IsOf(scene, account) || LastOutOfMemory(device, account) != nullptr ||
      scene_work_ > kSceneWorkPerChange * changes_) {
    return;
  }
  scene_work_ += ledger_->ForEachBlock([&](const Block& block) {
    if (block.device == device) scene.blocks.push_back(block);
  });
  scenes_[device] = std::move(scene);
}

const Watch::Scene* Watch::LastOutOfMemory(Device device, const Account& at_end) const {
  const auto scene = scenes_.find(device);
  return scene != scenes_.end() && IsOf(scene->second, at_end) ? &scene->second : nullptr;
}

}  // namespace vramtrace
