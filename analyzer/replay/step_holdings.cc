#include "replay/step_holdings.h"

#include <algorithm>
#include <bit>

namespace vramtrace {
namespace {

// A group is 1 << this many steps.
int GroupBits(uint64_t steps) {
  return static_cast<int>(std::bit_width((steps - 1) / StepHoldings::kMostGroups));
}

[[gnu::always_inline]] inline bool Join(Stretch& earlier, const Stretch& later, int bits) {
  if (earlier.first_step >> bits != later.first_step >> bits) return false;
  earlier.Append(later);
  return true;
}

[[gnu::noinline]] void Push(std::vector<Stretch>& stretches, const Stretch& next, int bits) {
  if (stretches.size() == 2 * StepHoldings::kMostGroups) {
    size_t last = 0;
    for (size_t i = 1; i < stretches.size(); ++i) {
      if (!Join(stretches[last], stretches[i], bits)) stretches[++last] = stretches[i];
    }
    stretches.resize(last + 1);
  }
  stretches.push_back(next);
}

}  // namespace

StepHoldings::StepHoldings(const Loop& loop, const StepFinder& finder)
    : marker_(loop.marker),
      first_change_(loop.first_change),
      markers_(finder.markers()),
      first_step_(loop.steps),
      steps_(loop.steps) {}

void StepHoldings::MakeRoom(const Block& block) {
  if (block.device != device_) {
    auto other = std::find_if(other_devices_.begin(), other_devices_.end(),
                              [&block](const auto& entry) { return entry.first == block.device; });
    if (other == other_devices_.end()) other = other_devices_.insert(other, {block.device, {}});
    std::swap(device_, other->first);
    lines_.swap(other->second);
  }
  if (block.site >= lines_.size()) lines_.resize(block.site + 1, {first_step_, {}});
}

// The line has held that since it was last noted.
[[gnu::always_inline]] inline void StepHoldings::Note(Line& line, uint64_t bytes,
                                                      uint64_t blocks) const {
  std::vector<Stretch>& stretches = line.stretches;
  const uint64_t step = std::exchange(line.steps_noted, steps_);
  if (!stretches.empty()) {
    Stretch& last = stretches.back();
    if (last.last_bytes == bytes && last.last_blocks == blocks) return;
    if (Join(last, Stretch::Of(step, bytes, blocks), GroupBits(steps_))) return;
  }
  Push(stretches, Stretch::Of(step, bytes, blocks), GroupBits(steps_));
}

void StepHoldings::NoteBefore(const Change& change, Line& line) const {
  const LineTotals& now = change.account[Layer::kInUse].Line(change.block.site);
  if (change.kind == Change::kAdded) {
    Note(line, now.live_bytes - change.block.bytes, now.live_blocks - 1);
  } else {
    Note(line, now.live_bytes + change.block.bytes, now.live_blocks + 1);
  }
}

Growth StepHoldings::GrowthOf(Device device, const LineTotals& at_end) const {
  const std::vector<Line>* lines = device == device_ ? &lines_ : nullptr;
  for (const auto& [other, its_lines] : other_devices_) {
    if (other == device) lines = &its_lines;
  }
  Line line{first_step_, {}};
  if (lines != nullptr && at_end.site < lines->size()) line = (*lines)[at_end.site];
  if (line.steps_noted != steps_) Note(line, at_end.live_bytes, at_end.live_blocks);

  Growth growth(steps_);
  const int bits = GroupBits(steps_);
  auto next = line.stretches.begin();
  Stretch group;
  for (uint64_t step = 0; step < steps_; step += uint64_t{1} << bits) {
    const auto is_next_within = [&](uint64_t steps) {
      return next != line.stretches.end() && next->first_step - step < steps;
    };
    group = is_next_within(1) ? *next++ : Stretch::Of(step, group.last_bytes, group.last_blocks);
    while (is_next_within(uint64_t{1} << bits)) group.Append(*next++);
    growth.Add(group);
  }
  return growth;
}

}  // namespace vramtrace
