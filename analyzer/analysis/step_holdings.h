// What each line holds as each step of one loop begins. Its memory does not grow with the steps,
// since it sums them up in groups, whose length doubles whenever there would be too many.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/growth.h"
#include "analysis/steps.h"
#include "replay/tally.h"

namespace vramtrace {

class StepHoldings {
 public:
  static constexpr uint64_t kMostGroups = 128;

  // For a pass that gives it every change from the run's first on.
  explicit StepHoldings(const Loop& loop)
      : marker_(loop.marker), first_change_(loop.first_change), to_skip_(loop.first_change) {}

  // For a pass that goes on from where `finder` has got to, which is the end of `loop`.
  StepHoldings(const Loop& loop, const StepFinder& finder);

  void Add(const UsageDelta& delta);

  bool Follows(const Loop& loop) const {
    return marker_ == loop.marker && first_change_ == loop.first_change;
  }

  // Whether it has seen all of that loop but its warm-up.
  bool Covers(const Loop& loop) const {
    return Follows(loop) && steps_ == loop.steps && first_step_ <= Growth::WarmUpOf(steps_);
  }

  Growth GrowthOf(const LineTotals& at_end) const;

 private:
  // Each range lies within one group of steps. Between ranges, the line's holding does not change.
  struct Line {
    uint64_t steps_noted = 0;  // The steps before this one are in the ranges.
    uint64_t open_until = 0;   // Where the open range's group ends, or 0 if there is none.
    StepRange open = {};
    std::vector<StepRange> closed = {};
  };

  void Note(Line& line, uint64_t bytes, uint64_t blocks) const;
  void Close(Line& line) const;

  StepMarker marker_;
  uint64_t first_change_;
  uint64_t to_skip_ = 0;
  SiteId site_ = kNoSite;  // Of the latest change.
  uint64_t first_step_ = 0;
  uint64_t steps_ = 0;       // That have begun.
  std::vector<Line> lines_;  // By LineTotals::number.
};

}  // namespace vramtrace
