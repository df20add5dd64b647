#include "analysis/growth.h"

#include <algorithm>

namespace vramtrace {

Growth::Growth(uint64_t steps) : steps_(steps), warm_up_(WarmUpOf(steps)) {}

void Growth::Add(const StepRange& range) {
  const uint64_t step = range.first_step;
  if (step < warm_up_ || step >= steps_) return;
  Part& part = parts_.at((step - warm_up_) * parts_.size() / (steps_ - warm_up_));
  part = {std::min(part.first_step, step), std::min(part.bytes, range.low_bytes),
          std::min(part.blocks, range.low_blocks)};
  whole_.Append(range);
}

std::optional<uint64_t> Growth::BytesPerStep() const {
  const auto stalls = [](const Part& a, const Part& b) {
    return b.first_step == UINT64_MAX || b.bytes <= a.bytes;
  };
  if (std::adjacent_find(parts_.begin(), parts_.end(), stalls) != parts_.end() ||
      steps_ - whole_.top_step > std::max<uint64_t>(steps_ / 8, 2)) {
    return std::nullopt;
  }
  const auto slope = [](const Part& from, const Part& to) {
    return static_cast<double>(to.bytes - from.bytes) /
           static_cast<double>(to.first_step - from.first_step);
  };
  if (3 * slope(parts_[2], parts_[3]) < slope(parts_[0], parts_[1])) return std::nullopt;
  const Part& first = parts_.front();
  const Part& last = parts_.back();
  return std::max<uint64_t>((last.bytes - first.bytes) / (last.first_step - first.first_step), 1);
}

bool Growth::IsSteady() const {
  const auto stalls = [](const Part& a, const Part& b) { return b.blocks <= a.blocks; };
  return !whole_.has_fallen ||
         std::adjacent_find(parts_.begin(), parts_.end(), stalls) == parts_.end();
}

}  // namespace vramtrace
