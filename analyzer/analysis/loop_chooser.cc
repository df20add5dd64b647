#include "analysis/loop_chooser.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace vramtrace {
namespace {

using Loops = std::vector<const Loop*>;

// An inner loop of up to this many turns goes over the parts of a step. With more, the outer loop
// is one of epochs, unless it has far more turns itself.
constexpr double kMostPartsOfStep = 12.5;

// Its first turn's work may come before the turn is counted, and its last turn's after.
Span ExtentOf(const Loop& loop) {
  const Span span = loop.turns.span();
  const uint64_t turn = loop.turns.mean_length();
  return {span.first - std::min(span.first, turn), span.last + turn};
}

bool Covers(Span outer, Span inner) { return 10 * outer.OverlapWith(inner) >= 7 * inner.length(); }

// How many of the inner loop's turns lie in a typical turn of the outer.
uint64_t MedianTurnsWithin(const Loop& outer, const Loop& inner) {
  std::array<uint64_t, 15> counts{};
  for (size_t i = 0; i < counts.size(); ++i) {
    const uint64_t turn = 1 + (outer.turns.count() - 1) * i / counts.size();
    counts.at(i) = inner.turns.CountIn({outer.turns.StartOf(turn), outer.turns.StartOf(turn + 1)});
  }
  std::sort(counts.begin(), counts.end());
  return counts.at(counts.size() / 2);
}

// A loop around another and a branch inside it both come less often. But a branch that is taken at
// random makes turns of uneven length.
bool Encloses(const Loop& outer, const Loop& inner) {
  if (outer.turns.count() < kFewestTurns || !Covers(ExtentOf(outer), inner.turns.span()))
    return false;
  const double ratio = static_cast<double>(outer.turns.span().length()) /
                       static_cast<double>(outer.turns.count() - 1) /
                       (static_cast<double>(inner.turns.span().length()) /
                        static_cast<double>(inner.turns.count() - 1));
  if (outer.turns.count() >= inner.turns.count() ||
      ratio > std::max(kMostPartsOfStep, static_cast<double>(outer.turns.count()) / 4))
    return false;
  // A loop that runs now and then, as validation does, has its turns close together.
  if (3 * static_cast<double>(MedianTurnsWithin(outer, inner)) < ratio) return false;
  const bool comes_first = outer.turns.span().first < inner.turns.span().first;
  if (ratio < 1.8) return 2 * outer.irregularity() < inner.irregularity();
  return outer.irregularity() <= inner.irregularity() + 0.01 ||
         (comes_first && ratio >= 2 && outer.irregularity() < 0.3);
}

// `loops` has those with the most turns first.
const Loop* Outermost(const Loop* inner, const Loops& loops) {
  for (const Loop* loop : loops) {
    if (loop->SharesThreadWith(*inner) && Encloses(*loop, *inner)) inner = loop;
  }
  return inner;
}

template <typename Predicate>
Loops Filter(Loops loops, const Predicate& predicate) {
  std::erase_if(loops, [&predicate](const Loop* loop) { return !predicate(*loop); });
  return loops;
}

// Optimizers' steps come before marks, and those before backward passes.
const Loop* FirstExplicit(const Loops& loops) {
  const Loops optimizers =
      Filter(loops, [](const Loop& loop) { return loop.phase == Phase::kOptimizer; });
  if (!optimizers.empty()) return optimizers.front();
  const Loops marks = Filter(
      loops, [](const Loop& loop) { return loop.is_marks && loop.turns.count() >= kFewestTurns; });
  if (!marks.empty()) return Outermost(marks.front(), marks);
  const Loops passes =
      Filter(loops, [](const Loop& loop) { return loop.phase == Phase::kBackward; });
  return passes.empty() ? nullptr : passes.front();
}

}  // namespace

LoopChooser::LoopChooser(const LoopTracker& tracker) : end_(tracker.now()) {
  for (const Loop& loop : tracker.loops()) {
    allocations_ += loop.allocations;
    if (IsPass(loop.phase) && loop.turns.count() > 0) passes_.push_back(&loop);
    if (loop.turns.count() > 1 && loop.turns.span().length() > 0) distinct_.push_back(&loop);
  }
  const auto kind = [](const Loop* loop) {
    return std::tuple(~loop->turns.count(), loop->phase, loop->is_marks, loop->thread);
  };
  std::sort(distinct_.begin(), distinct_.end(), [&kind](const Loop* a, const Loop* b) {
    return std::pair(kind(a), a->turns.span().first) < std::pair(kind(b), b->turns.span().first);
  });
  const auto are_one = [&kind](const Loop* a, const Loop* b) {
    return kind(a) == kind(b) && b->turns.span().first < a->turns.StartOf(2);
  };
  distinct_.erase(std::unique(distinct_.begin(), distinct_.end(), are_one), distinct_.end());
  FindLayers(tracker);
  main_ = FindMain();
}

void LoopChooser::FindLayers(const LoopTracker& tracker) {
  for (const Loop* layers : passes_) {
    if (layers->calls < kFewestTurns * layers->turns.count()) continue;
    const auto comes_with_each = [layers](const Loop& loop) {
      return !IsExplicit(loop) && loop.SharesThreadWith(*layers) &&
             2 * loop.turns.count() > 3 * layers->turns.count() &&
             Covers({layers->turns.span().first, layers->last_call}, loop.turns.span());
    };
    // A module that is made anew for each step, as a loss may be, also differs each time.
    const auto is_the_model = [&](const Loop* pass) {
      return comes_with_each(*pass) && pass->allocations > layers->allocations;
    };
    if (std::any_of(passes_.begin(), passes_.end(), is_the_model)) continue;
    for (const Loop& loop : tracker.loops()) {
      if (comes_with_each(loop)) per_layer_.insert(&loop);
    }
  }
}

bool LoopChooser::CanBeSteps(const Loop& loop) const {
  // Without the shim's word, a backward pass is counted on each thread that works on it, and an
  // optimizer's step only if it allocates.
  if (loop.phase == Phase::kBackward || loop.phase == Phase::kOptimizer) return loop.is_announced;
  return loop.phase != Phase::kSetUp && !per_layer_.contains(&loop);
}

bool LoopChooser::HasPass(Phase phase, Span span, const Loop& own) const {
  return std::any_of(passes_.begin(), passes_.end(), [&](const Loop* pass) {
    return pass->phase == phase && pass->SharesThreadWith(own) && pass->turns.CountIn(span) > 0;
  });
}

const Loop* LoopChooser::Around(Span span, const Loop& own) const {
  const Loops through = Filter(distinct_, [&](const Loop& loop) {
    return loop.SharesThreadWith(own) && CanBeSteps(loop) && Covers(ExtentOf(loop), span);
  });
  const Loops turning = Filter(through, [span](const Loop& loop) {
    return loop.turns.CountIn(span) >= (loop.is_marks                       ? kFewestTurns - 1
                                        : loop.turns.count() < kFewestTurns ? 1
                                                                            : 2);
  });
  if (const Loop* loop = FirstExplicit(turning)) return loop;
  const auto busiest =
      std::max_element(turning.begin(), turning.end(), [span](const Loop* a, const Loop* b) {
        return a->turns.CountIn(span) < b->turns.CountIn(span);
      });
  return busiest == turning.end() ? nullptr : Outermost(*busiest, through);
}

const Loop* LoopChooser::FindMain() const {
  const Loops long_enough = Filter(distinct_, [this](const Loop& loop) {
    const bool does_work = loop.phase != Phase::kNone || loop.is_marks ||
                           2 * loop.frees.length() >= loop.turns.count();
    return does_work && CanBeSteps(loop) && loop.turns.count() >= kFewestTurns;
  });
  const Loop* named = FirstExplicit(long_enough);
  if (named != nullptr && named->phase != Phase::kBackward) return named;
  const auto widest =
      std::max_element(long_enough.begin(), long_enough.end(), [](const Loop* a, const Loop* b) {
        return a->turns.span().length() < b->turns.span().length();
      });
  if (widest != long_enough.end()) return Around((*widest)->turns.span(), **widest);
  return FirstExplicit(Filter(distinct_, [this](const Loop& loop) { return CanBeSteps(loop); }));
}

}  // namespace vramtrace
