#include "replay/steps.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace vramtrace {
namespace {

constexpr size_t kMostStacks = 1 << 16;

uint64_t Scramble(uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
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

StepFinder::Visits& StepFinder::FirstVisit(const StepMarkers::Marker& marker,
                                           const Change& change) {
  const Visits first{.last_change = changes_,
                     .digest_at_last = digest_,
                     .marker = marker,
                     .first_change = changes_,
                     .first_us = change.event.time_us,
                     .frees_at_first = frees_};
  if (const uint64_t line = marker.second; line != 0) {
    if (line >= line_visits_.size()) line_visits_.resize(line + 1);
    return line_visits_[line] = first;
  }
  // Only the rare ones are forgotten, so the loop's own survive ever-new stacks.
  if (stack_visits_.size() == kMostStacks) {
    stack_visits_.ForEach([this](const Visits& visits) {
      if (visits.count < kFewestSteps) stack_visits_.Erase(stack_visits_.Find(visits.marker.first));
    });
    if (stack_visits_.size() > kMostStacks / 2) stack_visits_ = {};
  }
  return stack_visits_.Insert(marker.first, first);
}

void StepFinder::Add(const Change& change) {
  markers_.Of(change, [&](const StepMarkers::Marker& marker) __attribute__((always_inline)) {
    const auto [stack, line] = marker;
    Visits* visits = nullptr;
    if (line == 0) {
      if (const auto known = stack_visits_.Find(stack)) visits = &*known;
    } else if (line < line_visits_.size() && line_visits_[line].count > 0) {
      visits = &line_visits_[line];
    }
    if (visits == nullptr) visits = &FirstVisit({stack, line}, change);
    const uint64_t lap = digest_ - std::exchange(visits->digest_at_last, digest_);
    const uint64_t length = changes_ - std::exchange(visits->last_change, changes_);
    visits->in_equal_laps += lap == std::exchange(visits->last_lap, lap) ? length : 0;
    ++visits->count;
    visits->last_us = change.event.time_us;
    visits->frees_at_last = frees_;
    visits->python_stack = change.event.python_stack;
  });
  ++changes_;
  if (change.kind == Change::kRemoved) ++frees_;
  // Lines and kinds, not sizes: a step with a longer sequence is still the same step.
  digest_ +=
      Scramble(uint64_t{change.site} << 34 ^ uint64_t{change.block.site} << 2 ^ change.kind ^ 3);
}

bool StepFinder::CanBeLoop(const Visits& visits) const {
  return visits.count >= kFewestSteps && visits.last_change - visits.first_change >= changes_ / 4;
}

std::optional<Loop> StepFinder::MainLoop(const Catalog& catalog) const {
  std::vector<const Visits*> candidates;
  const auto consider = [&](const Visits& visits) {
    if (CanBeLoop(visits) && !IsSetUp(catalog, visits.python_stack)) candidates.push_back(&visits);
  };
  std::for_each(line_visits_.begin(), line_visits_.end(), consider);
  stack_visits_.ForEach(consider);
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
  const auto span = [](const Visits* visits) { return visits->last_change - visits->first_change; };
  // Allowing for the first lap, which has none to equal, and the last, which never ends.
  const auto repeated = [](const Visits* visits) {
    return visits->in_equal_laps + 2 * visits->in_equal_laps / (visits->count - 2);
  };
  for (const Visits* visits : candidates) {
    most_in_equal_laps = std::max(most_in_equal_laps, repeated(visits));
    widest_span = std::max(widest_span, span(visits));
  }
  const bool repeats = 10 * most_in_equal_laps >= 8 * widest_span;
  std::erase_if(candidates, [&](const Visits* visits) {
    return repeats ? 20 * repeated(visits) < 17 * most_in_equal_laps
                   : 10 * span(visits) < 8 * widest_span;
  });
  if (candidates.empty()) return std::nullopt;
  const auto order = [repeats](const Visits* visits) {
    // A loop inside one of the user's lines is more likely a library's, over layers.
    const bool is_stack = visits->marker.second == 0;
    return std::tuple(is_stack, repeats ? UINT64_MAX - visits->count : visits->count,
                      visits->first_change, visits->marker);
  };
  const Visits* best =
      *std::min_element(candidates.begin(), candidates.end(),
                        [&order](auto* a, auto* b) { return order(a) < order(b); });
  return Loop{.marker = best->marker,
              .steps = best->count,
              .first_change = best->first_change,
              .last_change = best->last_change,
              .first_us = best->first_us,
              .last_us = best->last_us,
              .frees = best->frees_at_last - best->frees_at_first >= best->count / 2,
              .runs_to_end = changes_ - best->last_change <= 2 * (span(best) / (best->count - 1))};
}

}  // namespace vramtrace
