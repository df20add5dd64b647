#pragma once

#include <utility>
#include <vector>

#include "replay/growth.h"
#include "replay/steps.h"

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

  // Takes the changes that a StepFinder does.
  void Add(const Change& change) {
    if (to_skip_ > 0) [[unlikely]] {
      --to_skip_;
      return markers_.Of(change, [](const StepMarkers::Marker&) {});
    }
    markers_.Of(change, [this](const StepMarkers::Marker& marker) { steps_ += marker == marker_; });
    if (change.block.device != device_ || change.block.site >= lines_.size())
      MakeRoom(change.block);
    Line& line = lines_[change.block.site];
    if (line.steps_noted != steps_) NoteBefore(change, line);
  }

  bool Follows(const Loop& loop) const {
    return marker_ == loop.marker && first_change_ == loop.first_change;
  }

  // Whether it has seen all of that loop but its warm-up.
  bool Covers(const Loop& loop) const {
    return Follows(loop) && steps_ == loop.steps && first_step_ <= Growth::WarmUpOf(steps_);
  }

  Growth GrowthOf(Device device, const LineTotals& at_end) const;

 private:
  struct Line {
    uint64_t steps_noted = 0;
    std::vector<Stretch> stretches;  // Each is within one group. Between them, nothing changes.
  };

  void MakeRoom(const Block& block);
  void NoteBefore(const Change& change, Line& line) const;
  void Note(Line& line, uint64_t bytes, uint64_t blocks) const;

  StepMarkers::Marker marker_;
  uint64_t first_change_;
  uint64_t to_skip_ = 0;
  StepMarkers markers_;
  uint64_t first_step_ = 0;
  uint64_t steps_ = 0;  // That have begun.
  Device device_;
  std::vector<Line> lines_;  // Of that device.
  std::vector<std::pair<Device, std::vector<Line>>> other_devices_;
};

}  // namespace vramtrace
