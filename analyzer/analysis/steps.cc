#include "analysis/steps.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "replay/frameworks.h"

namespace vramtrace {
namespace {

constexpr size_t kMostStacks = 1 << 16;
// Two markers' counts that differ by less than one part in this many may differ by chance.
constexpr uint64_t kEquallyRare = 32;

// Sizes play no part: a step with a longer sequence is still the same step.
uint64_t DigestOf(const UsageDelta& delta) {
  const uint64_t lines = delta.site | uint64_t{delta.block_site} << 32;
  const uint64_t spread = (2 * lines + (delta.added ? 2 : 1)) * 0x9e3779b97f4a7c15;
  // Digests are summed, so they must be far from linear in the lines' numbers.
  const uint64_t mixed = spread ^ spread >> 32;
  return mixed * mixed;
}

bool IsSetUp(const Catalog& catalog, uint32_t python_stack) {
  const std::vector<StackEntry> stack = catalog.Stack(python_stack);
  return std::any_of(stack.begin(), stack.end(), [](const StackEntry& entry) {
    return SetsUpModel(entry.symbol.file, entry.symbol.function);
  });
}

}  // namespace

inline void StepFinder::Visits::Add(const Point& now, const UsageDelta& delta) {
  if (count++ == 0) first = last = now;
  const uint64_t lap = now.digest - last.digest;
  in_equal_laps += lap == last_lap ? now.change - last.change : 0;
  last_lap = lap;
  last = now;
  stacks = delta.stacks;
}

void StepFinder::Add(const UsageDelta& delta) {
  now_.time_us = delta.time_us;
  if (delta.site != std::exchange(site_, delta.site)) {
    while (line_visits_.size() <= site_)
      line_visits_.push_back({StepMarker::OfLine(static_cast<SiteId>(line_visits_.size()))});
    line_visits_[site_].Add(now_, delta);
  }
  if (delta.added) {
    auto visits = stack_visits_.find(delta.stacks);
    if (visits == stack_visits_.end()) {
      if (stack_visits_.size() == kMostStacks) ForgetRareStacks();
      visits = stack_visits_.emplace(delta.stacks, Visits{StepMarker::OfStack(delta.stacks)}).first;
    }
    visits->second.Add(now_, delta);
  } else {
    ++now_.frees;
  }
  ++now_.change;
  now_.digest += DigestOf(delta);
}

// Makes room in a program that has ever-new stacks, and keeps those that may be its loop's.
void StepFinder::ForgetRareStacks() {
  absl::erase_if(stack_visits_,
                 [](const auto& entry) { return entry.second.count < kFewestSteps; });
  if (stack_visits_.size() > kMostStacks / 2) stack_visits_.clear();
}

bool StepFinder::CanBeLoop(const Visits& visits) const {
  return visits.count >= kFewestSteps && visits.span() >= changes() / 4;
}

std::optional<Loop> StepFinder::MainLoop(const Catalog& catalog) const {
  std::vector<const Visits*> candidates;
  const auto consider = [&](const Visits& visits) {
    if (CanBeLoop(visits) && !IsSetUp(catalog, UsageDelta::PythonStackOf(visits.stacks)))
      candidates.push_back(&visits);
  };
  for (const Visits& visits : line_visits_) consider(visits);
  for (const auto& [stacks, visits] : stack_visits_) consider(visits);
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
  // If two markers have exactly the lowest count, that count is no chance.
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
