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
  const uint64_t kind = movement.added ? 0x2d358dccaa6c78a5 : 0x4b33a62ed433d4a3;
  const __uint128_t product =
      __uint128_t{kind + movement.site} * (0x9e3779b97f4a7c15 + movement.block_site);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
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
  python_stack = movement.python_stack();
  ++count;
}

void StepFinder::Add(std::span<const Movement> movements) {
  Point now = now_;
  SiteId site = site_;
  std::span lines(line_visits_);
  for (const Movement& movement : movements) {
    now.time_us = movement.time_us;
    if (movement.site != std::exchange(site, movement.site)) {
      if (site >= lines.size() || lines[site].count == 0) [[unlikely]] {
        FirstVisit(StepMarker::OfLine(site), now);
        lines = line_visits_;
      }
      lines[site].Add(now, movement);
    }
    if (movement.added) {
      const auto known = stack_visits_.Find(movement.stacks);
      (known ? *known : FirstVisit(StepMarker::OfStack(movement.stacks), now)).Add(now, movement);
    } else {
      ++now.frees;
    }
    ++now.change;
    now.digest += DigestOf(movement);
  }
  now_ = now;
  site_ = site;
}

[[gnu::noinline]] StepFinder::Visits& StepFinder::FirstVisit(StepMarker marker, Point now) {
  const Visits first{.last = now, .marker = marker, .first = now};
  if (!marker.is_stack()) {
    if (marker.line > line_visits_.size()) line_visits_.resize(marker.line);
    return line_visits_[marker.line - 1] = first;
  }
  // Only the rare ones are forgotten, so the loop's own survive ever-new stacks.
  if (stack_visits_.size() == kMostStacks) {
    stack_visits_.ForEach([this](const Visits& visits) {
      if (visits.count < kFewestSteps) stack_visits_.Erase(stack_visits_.Find(visits.marker.stack));
    });
    if (stack_visits_.size() > kMostStacks / 2) stack_visits_ = {};
  }
  return stack_visits_.Insert(marker.stack, first);
}

bool StepFinder::CanBeLoop(const Visits& visits) const {
  return visits.count >= kFewestSteps && visits.span() >= changes() / 4;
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
