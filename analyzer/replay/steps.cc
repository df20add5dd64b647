#include "replay/steps.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace vramtrace {
namespace {

constexpr size_t kMostMarkers = 1 << 16;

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

void StepFinder::Add(const Change& change) {
  markers_.Of(change, [&](const StepMarkers::Marker& marker) {
    // Only those that have come once are forgotten, so the loop's own survive ever-new stacks.
    if (visits_.size() == kMostMarkers) {
      for (auto entry = visits_.begin(); entry != visits_.end();) {
        if (entry->second.loop.steps < kFewestSteps) {
          visits_.erase(entry++);
        } else {
          ++entry;
        }
      }
      if (visits_.size() > kMostMarkers / 2) visits_.clear();
    }
    Visits& visits = visits_[marker];
    Loop& loop = visits.loop;
    if (loop.steps++ == 0) {
      loop.marker = marker;
      loop.first_change = changes_;
      loop.first_us = change.event.time_us;
      visits.frees_at_first = frees_;
    } else {
      const uint64_t lap = digest_ - visits.digest_at_last;
      if (lap == visits.last_lap) visits.in_equal_laps += changes_ - loop.last_change;
      visits.last_lap = lap;
    }
    loop.last_change = changes_;
    loop.last_us = change.event.time_us;
    loop.frees = frees_ - visits.frees_at_first >= loop.steps / 2;
    visits.digest_at_last = digest_;
    visits.python_stack = change.event.python_stack;
  });
  ++changes_;
  if (change.kind == Change::kRemoved) ++frees_;
  // Lines and kinds, not sizes: a step with a longer sequence is still the same step.
  digest_ +=
      Scramble(uint64_t{change.site} << 34 ^ uint64_t{change.block.site} << 2 ^ change.kind ^ 3);
}

// A step is the shortest lap that repeats through most of the run. A layer's laps do not: the one
// that goes round the rest of the step differs. Where no laps repeat, as when the data decide what
// is allocated, it is the marker that comes least often among those that span the run.
std::optional<Loop> StepFinder::MainLoop(const Catalog& catalog) const {
  std::vector<const Visits*> candidates;
  uint64_t most_in_equal_laps = 0;
  uint64_t widest_span = 0;
  const auto span = [](const Visits* visits) {
    return visits->loop.last_change - visits->loop.first_change;
  };
  // Allowing for the first lap, which has none to equal, and the last, which never ends.
  const auto repeated = [](const Visits* visits) {
    return visits->in_equal_laps + 2 * visits->in_equal_laps / (visits->loop.steps - 2);
  };
  for (const auto& [marker, visits] : visits_) {
    if (visits.loop.steps < kFewestSteps || span(&visits) < changes_ / 4 ||
        IsSetUp(catalog, visits.python_stack)) {
      continue;
    }
    candidates.push_back(&visits);
    most_in_equal_laps = std::max(most_in_equal_laps, repeated(&visits));
    widest_span = std::max(widest_span, span(&visits));
  }
  const bool repeats = 10 * most_in_equal_laps >= 8 * widest_span;
  std::erase_if(candidates, [&](const Visits* visits) {
    return repeats ? 20 * repeated(visits) < 17 * most_in_equal_laps
                   : 10 * span(visits) < 8 * widest_span;
  });
  if (candidates.empty()) return std::nullopt;
  const auto order = [repeats](const Visits* visits) {
    const Loop& loop = visits->loop;
    // A loop inside one of the user's lines is more likely a library's, over layers.
    const bool is_stack = loop.marker.second == 0;
    return std::tuple(is_stack, repeats ? UINT64_MAX - loop.steps : loop.steps, loop.first_change,
                      loop.marker);
  };
  Loop loop = (*std::min_element(candidates.begin(), candidates.end(), [&order](auto* a, auto* b) {
                return order(a) < order(b);
              }))->loop;
  const uint64_t lap = (loop.last_change - loop.first_change) / (loop.steps - 1);
  loop.runs_to_end = changes_ - loop.last_change <= 2 * lap;
  return loop;
}

}  // namespace vramtrace
