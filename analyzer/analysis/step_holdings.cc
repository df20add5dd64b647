#include "analysis/step_holdings.h"

#include <bit>
#include <utility>

namespace vramtrace {
namespace {

// The base-2 logarithm of the length of a group of steps.
int GroupBits(uint64_t steps) {
  return static_cast<int>(std::bit_width((steps - 1) / StepHoldings::kMostGroups));
}

// Leaves one range for each group.
void Join(std::vector<StepRange>& ranges, int bits) {
  size_t last = 0;
  for (size_t i = 1; i < ranges.size(); ++i) {
    if (ranges[last].first_step >> bits == ranges[i].first_step >> bits) {
      ranges[last].Append(ranges[i]);
    } else {
      ranges[++last] = ranges[i];
    }
  }
  ranges.resize(last + 1);
}

bool AddsNothing(const StepRange& next, const StepRange& last) {
  return next.low_bytes == last.last_bytes && next.top_bytes == last.last_bytes &&
         next.low_blocks == last.last_blocks && next.last_blocks == last.last_blocks;
}

}  // namespace

StepHoldings::StepHoldings(const Loop& loop, const StepFinder& finder)
    : marker_(loop.marker),
      first_change_(loop.first_change),
      site_(finder.last_site()),
      first_step_(loop.steps),
      steps_(loop.steps) {}

void StepHoldings::Add(const UsageDelta& delta) {
  const bool comes_to_line = delta.site != std::exchange(site_, delta.site);
  if (to_skip_ > 0) {
    --to_skip_;
    return;
  }
  if (marker_.is_stack() ? delta.added && delta.stacks == marker_.stack
                         : comes_to_line && marker_ == StepMarker::OfLine(delta.site))
    ++steps_;
  if (delta.line_number >= lines_.size()) lines_.resize(delta.line_number + 1, {first_step_});
  // A line's first change in a step tells what it has held at each step since it last changed.
  Note(lines_[delta.line_number], delta.bytes_before, delta.blocks_before);
}

void StepHoldings::Note(Line& line, uint64_t bytes, uint64_t blocks) const {
  const uint64_t step = std::exchange(line.steps_noted, steps_);
  if (step == steps_) return;
  if (step < line.open_until) return line.open.Append(StepRange::Of(step, bytes, blocks));
  Close(line);
  const int bits = GroupBits(steps_);
  line.open = StepRange::Of(step, bytes, blocks);
  line.open_until = ((step >> bits) + 1) << bits;
}

void StepHoldings::Close(Line& line) const {
  std::vector<StepRange>& closed = line.closed;
  if (line.open_until == 0 || (!closed.empty() && AddsNothing(line.open, closed.back()))) return;
  if (closed.size() == 2 * kMostGroups) Join(closed, GroupBits(steps_));
  closed.push_back(line.open);
}

Growth StepHoldings::GrowthOf(const LineTotals& at_end) const {
  Line line = at_end.number < lines_.size() ? lines_[at_end.number] : Line{first_step_};
  Note(line, at_end.live_bytes, at_end.live_blocks);
  Close(line);

  Growth growth(steps_);
  const int bits = GroupBits(steps_);
  auto next = line.closed.begin();
  StepRange group;
  for (uint64_t step = 0; step < steps_; step += uint64_t{1} << bits) {
    const auto is_next_within = [&](uint64_t steps) {
      return next != line.closed.end() && next->first_step - step < steps;
    };
    group = is_next_within(1) ? *next++ : StepRange::Of(step, group.last_bytes, group.last_blocks);
    while (is_next_within(uint64_t{1} << bits)) group.Append(*next++);
    growth.Add(group);
  }
  return growth;
}

}  // namespace vramtrace
