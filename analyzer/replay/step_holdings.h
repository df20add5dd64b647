#pragma once

#include <span>
#include <vector>

#include "replay/growth.h"
#include "replay/steps.h"
#include "replay/tally.h"

namespace vramtrace {

// What each line holds as each step of one loop begins. Its memory does not grow with the steps,
// since it sums them up in groups, whose length doubles whenever there would be too many.
class StepHoldings {
 public:
  static constexpr uint64_t kMostGroups = 128;

  // From the first change on.
  explicit StepHoldings(const Loop& loop)
      : marker_(loop.marker), first_change_(loop.first_change), to_skip_(loop.first_change) {}

  // From where `finder` has got to, which is the end of `loop`.
  StepHoldings(const Loop& loop, const StepFinder& finder);

  void Add(std::span<const Movement> movements);

  bool Follows(const Loop& loop) const {
    return marker_ == loop.marker && first_change_ == loop.first_change;
  }

  // Whether it has seen all of that loop but its warm-up.
  bool Covers(const Loop& loop) const {
    return Follows(loop) && steps_ == loop.steps && first_step_ <= Growth::WarmUpOf(steps_);
  }

  Growth GrowthOf(const LineTotals& at_end) const;

 private:
  // Each stretch is within one group. Between them, nothing changes.
  struct Line {
    uint64_t open_until = 0;  // Where the open stretch's group ends, or 0 if there is none.
    Stretch open;
    std::vector<Stretch> closed;
  };

  template <typename IsMarker>
  void Add(std::span<const Movement> movements, IsMarker is_marker);
  void MakeRoom(uint32_t line_number);
  void Note(Line& line, uint64_t step, uint64_t bytes, uint64_t blocks) const;
  void Close(Line& line) const;

  StepMarker marker_;
  uint64_t first_change_;
  uint64_t to_skip_ = 0;
  SiteId site_ = kNoSite;
  uint64_t first_step_ = 0;
  uint64_t steps_ = 0;  // That have begun.

  // By the line's number.
  std::vector<uint64_t> steps_noted_;
  std::vector<Line> lines_;
};

}  // namespace vramtrace
