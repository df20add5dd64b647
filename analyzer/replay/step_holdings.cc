#include "replay/step_holdings.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace vramtrace {
namespace {

// A group is 1 << this many steps.
int GroupBits(uint64_t steps) {
  return static_cast<int>(std::bit_width((steps - 1) / StepHoldings::kMostGroups));
}

// Leaves one stretch for each group.
void Join(std::vector<Stretch>& stretches, int bits) {
  size_t last = 0;
  for (size_t i = 1; i < stretches.size(); ++i) {
    if (stretches[last].first_step >> bits == stretches[i].first_step >> bits) {
      stretches[last].Append(stretches[i]);
    } else {
      stretches[++last] = stretches[i];
    }
  }
  stretches.resize(last + 1);
}

bool AddsNothing(const Stretch& next, const Stretch& last) {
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

void StepHoldings::Add(std::span<const Movement> movements) {
  for (; to_skip_ > 0 && !movements.empty(); --to_skip_) {
    site_ = movements.front().mover.site;
    movements = movements.subspan(1);
  }
  if (movements.empty()) return;
  if (marker_.is_stack()) {
    Add(movements, [stacks = marker_.stack](const Movement& movement) {
      return movement.mover.added && movement.mover.stacks == stacks;
    });
  } else {
    Add(movements, [site = marker_.line - 1,
                    was_there = marker_.line - 1 == site_](const Movement& movement) mutable {
      const bool is_there = movement.mover.site == site;
      return is_there > std::exchange(was_there, is_there);
    });
  }
  site_ = movements.back().mover.site;
}

// A line's first movement in a step tells what it has held since it was last noted. Those are
// picked out beforehand, without a branch that irregular steps would mispredict.
template <typename IsMarker>
void StepHoldings::Add(std::span<const Movement> movements, IsMarker is_marker) {
  struct First {
    const Movement* movement;
    uint64_t step;
  };
  std::array<First, kMostMovements> firsts;
  First* end = firsts.data();
  uint64_t steps = steps_;
  std::span noted(steps_noted_);
  for (const Movement& movement : movements) {
    steps += is_marker(movement) ? 1 : 0;
    if (movement.line_number >= noted.size()) [[unlikely]] {
      MakeRoom(movement.line_number);
      noted = steps_noted_;
    }
    const uint64_t step = std::exchange(noted[movement.line_number], steps);
    *end = {&movement, step};
    end += step != steps ? 1 : 0;
  }
  steps_ = steps;
  for (const auto& [movement, step] : std::span(firsts.data(), end)) {
    Note(lines_[movement->line_number], step, movement->bytes_before, movement->blocks_before);
  }
}

[[gnu::noinline]] void StepHoldings::MakeRoom(uint32_t line_number) {
  steps_noted_.resize(line_number + 1, first_step_);
  lines_.resize(line_number + 1);
}

inline void StepHoldings::Note(Line& line, uint64_t step, uint64_t bytes, uint64_t blocks) const {
  if (step < line.open_until) [[likely]]
    return line.open.Append(Stretch::Of(step, bytes, blocks));
  Close(line);
  const int bits = GroupBits(steps_);
  line.open = Stretch::Of(step, bytes, blocks);
  line.open_until = ((step >> bits) + 1) << bits;
}

[[gnu::noinline]] void StepHoldings::Close(Line& line) const {
  std::vector<Stretch>& closed = line.closed;
  if (line.open_until == 0 || (!closed.empty() && AddsNothing(line.open, closed.back()))) return;
  if (closed.size() == 2 * kMostGroups) Join(closed, GroupBits(steps_));
  closed.push_back(line.open);
}

Growth StepHoldings::GrowthOf(const LineTotals& at_end) const {
  const bool has_moved = at_end.number < lines_.size();
  Line line = has_moved ? lines_[at_end.number] : Line();
  const uint64_t noted = has_moved ? steps_noted_[at_end.number] : first_step_;
  if (noted != steps_) Note(line, noted, at_end.live_bytes, at_end.live_blocks);
  Close(line);

  Growth growth(steps_);
  const int bits = GroupBits(steps_);
  auto next = line.closed.begin();
  Stretch group;
  for (uint64_t step = 0; step < steps_; step += uint64_t{1} << bits) {
    const auto is_next_within = [&](uint64_t steps) {
      return next != line.closed.end() && next->first_step - step < steps;
    };
    group = is_next_within(1) ? *next++ : Stretch::Of(step, group.last_bytes, group.last_blocks);
    while (is_next_within(uint64_t{1} << bits)) group.Append(*next++);
    growth.Add(group);
  }
  return growth;
}

}  // namespace vramtrace
