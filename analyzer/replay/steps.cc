#include "replay/steps.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace vramtrace {
namespace {

constexpr size_t kMostStacks = 1 << 16;

// Counts within one part in so many may differ by chance, and differently as the run goes on.
constexpr uint64_t kEquallyRare = 32;

// Of lines and kinds, not sizes: a step with a longer sequence is still the same step.
uint64_t DigestOf(const Movement& movement) {
  const uint64_t lines = movement.mover.site | uint64_t{movement.block_site} << 32;
  const uint64_t spread = (2 * lines + (movement.mover.added ? 2 : 1)) * 0x9e3779b97f4a7c15;
  // Digests are summed, so they must be far from linear in the lines' numbers.
  const uint64_t mixed = spread ^ spread >> 32;
  return mixed * mixed;
}

// PyTorch builds, moves and loads a model layer by layer, which looks like steps that all leak.
bool IsSetUp(const Catalog& catalog, uint32_t python_stack) {
  constexpr std::array kFunctions = {"__init__",        "_apply",       "_init_group",    "load",
                                     "load_state_dict", "__deepcopy__", "from_pretrained"};
  const std::vector<StackEntry> stack = catalog.Stack(python_stack);
  return std::any_of(stack.begin(), stack.end(), [&kFunctions](const StackEntry& entry) {
    const std::string& file = entry.symbol.file;
    return (file.find("/torch/") != file.npos || file.find("/transformers/") != file.npos) &&
           std::find(kFunctions.begin(), kFunctions.end(), entry.symbol.function) !=
               kFunctions.end();
  });
}

}  // namespace

inline void StepFinder::Visits::Add(const Point& now, const Movement& movement) {
  const uint64_t lap = now.digest - last.digest;
  in_equal_laps += lap == last_lap ? now.change - last.change : 0;
  last_lap = lap;
  last = now;
  stacks = movement.mover.stacks;
  ++count;
}

void StepFinder::Add(std::span<const Movement> movements) {
  while (!(movements = movements.subspan(AddKnown(movements))).empty()) Meet(movements.front());
}

// Stops at the first whose line or stack is not at hand. It calls nothing, so all stays in
// registers.
[[gnu::noinline]] size_t StepFinder::AddKnown(std::span<const Movement> movements) {
  const std::span lines(line_visits_);
  const std::span places(last_places_);
  Visits* const stacks = stack_visits_.data();
  Point now = now_;
  SiteId site = site_;
  for (const Movement& movement : movements) {
    now.time_us = movement.time_us;
    if (movement.mover.site != site) {
      if (movement.mover.site >= lines.size() || lines[movement.mover.site].count == 0) [[unlikely]]
        break;
      site = movement.mover.site;
      lines[site].Add(now, movement);
    }
    if (movement.mover.added) {
      if (movement.mover.call >= places.size()) [[unlikely]]
        break;
      Visits& stack = stacks[places[movement.mover.call]];
      if (stack.stacks != movement.mover.stacks) [[unlikely]]
        break;
      stack.Add(now, movement);
    } else {
      ++now.frees;
    }
    ++now.change;
    now.digest += DigestOf(movement);
  }
  site_ = site;
  return now.change - std::exchange(now_, now).change;
}

// Does what AddKnown has stopped for.
void StepFinder::Meet(const Movement& movement) {
  if (movement.mover.site != std::exchange(site_, movement.mover.site)) {
    if (site_ >= line_visits_.size()) line_visits_.resize(size_t{site_} + 1);
    line_visits_[site_] = {.last = now_, .marker = StepMarker::OfLine(site_), .first = now_};
    return line_visits_[site_].Add(now_, movement);
  }
  const uint64_t stacks = movement.mover.stacks;
  auto place = places_.find(stacks);
  if (place == places_.end()) {
    if (stack_visits_.size() == kMostStacks) ForgetRareStacks();
    place = places_.emplace(stacks, stack_visits_.size()).first;
    stack_visits_.push_back(
        {.last = now_, .stacks = stacks, .marker = StepMarker::OfStack(stacks), .first = now_});
  }
  if (movement.mover.call >= last_places_.size())
    last_places_.resize(size_t{movement.mover.call} + 1);
  last_places_[movement.mover.call] = place->second;
}

// The loop's own stacks survive ever-new ones.
void StepFinder::ForgetRareStacks() {
  std::erase_if(stack_visits_, [](const Visits& visits) { return visits.count < kFewestSteps; });
  if (stack_visits_.size() > kMostStacks / 2) stack_visits_.clear();
  last_places_.clear();
  places_.clear();
  for (const Visits& visits : stack_visits_) places_.emplace(visits.stacks, places_.size());
}

bool StepFinder::CanBeLoop(const Visits& visits) const {
  return visits.count >= kFewestSteps && visits.span() >= changes() / 4;
}

std::optional<Loop> StepFinder::MainLoop(const Catalog& catalog) const {
  std::vector<const Visits*> candidates;
  const auto consider = [&](const Visits& visits) {
    if (CanBeLoop(visits) && !IsSetUp(catalog, Mover::PythonStackOf(visits.stacks)))
      candidates.push_back(&visits);
  };
  std::for_each(line_visits_.begin(), line_visits_.end(), consider);
  std::for_each(stack_visits_.begin(), stack_visits_.end(), consider);
  return BestOf(std::move(candidates));
}

std::optional<Loop> StepFinder::LikelyLoop() const {
  std::vector<const Visits*> candidates;
  for (const Visits& visits : line_visits_) {
    if (CanBeLoop(visits)) candidates.push_back(&visits);
  }
  return BestOf(std::move(candidates));
}

// A step is the shortest lap that repeats through most of the run. A layer's laps do not: the one
// that goes round the rest of the step differs. Where no laps repeat, as when the data decide what
// is allocated, it is the marker that comes least often among those that span the run.
std::optional<Loop> StepFinder::BestOf(std::vector<const Visits*> candidates) const {
  uint64_t most_in_equal_laps = 0;
  uint64_t widest_span = 0;
  // Allowing for the first lap, which has none to equal, and the last, which never ends.
  const auto repeated = [](const Visits* visits) {
    return visits->in_equal_laps + 2 * visits->in_equal_laps / (visits->count - 2);
  };
  for (const Visits* visits : candidates) {
    most_in_equal_laps = std::max(most_in_equal_laps, repeated(visits));
    widest_span = std::max(widest_span, visits->span());
  }
  const bool repeats = 10 * most_in_equal_laps >= 8 * widest_span;
  std::erase_if(candidates, [&](const Visits* visits) {
    return repeats ? 20 * repeated(visits) < 17 * most_in_equal_laps
                   : 10 * visits->span() < 8 * widest_span;
  });
  if (candidates.empty()) return std::nullopt;
  // A loop inside one of the user's lines is more likely a library's, over layers.
  const auto is_stack = [](const Visits* visits) { return visits->marker.is_stack(); };
  if (!std::all_of(candidates.begin(), candidates.end(), is_stack)) {
    std::erase_if(candidates, is_stack);
  }
  uint64_t rarest = UINT64_MAX;
  for (const Visits* visits : candidates) rarest = std::min(rarest, visits->count);
  // Two markers that agree to the step show that it is no chance.
  const auto is_rarest = [rarest](const Visits* visits) { return visits->count == rarest; };
  const bool is_exact = std::count_if(candidates.begin(), candidates.end(), is_rarest) > 1;
  const uint64_t as_rare = rarest + (is_exact ? 0 : rarest / kEquallyRare);
  const auto order = [&](const Visits* visits) {
    const uint64_t rank = repeats ? UINT64_MAX - visits->count : std::max(visits->count, as_rare);
    return std::tuple(rank, visits->first.change, visits->marker);
  };
  const Visits& best =
      **std::min_element(candidates.begin(), candidates.end(),
                         [&order](auto* a, auto* b) { return order(a) < order(b); });
  return Loop{.marker = best.marker,
              .steps = best.count,
              .first_change = best.first.change,
              .last_change = best.last.change,
              .first_us = best.first.time_us,
              .last_us = best.last.time_us,
              .frees = best.last.frees - best.first.frees >= best.count / 2,
              .runs_to_end = changes() - best.last.change <= 2 * (best.span() / (best.count - 1))};
}

}  // namespace vramtrace
