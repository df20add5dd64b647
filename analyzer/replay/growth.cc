#include "replay/growth.h"

#include <algorithm>

namespace vramtrace {

Growth::Growth(uint64_t steps) : steps_(steps), warm_up_(steps / 5) {}

void Growth::Add(uint64_t step, uint64_t bytes, uint64_t blocks) {
  if (step < warm_up_ || step >= steps_) return;
  Part& part = parts_.at((step - warm_up_) * parts_.size() / (steps_ - warm_up_));
  part = {std::min(part.first_step, step), std::min(part.bytes, bytes),
          std::min(part.blocks, blocks)};
  has_fallen_ = has_fallen_ || bytes < last_bytes_;
  if (bytes > top_bytes_) {
    top_bytes_ = bytes;
    top_step_ = step;
  }
  last_bytes_ = bytes;
  last_blocks_ = blocks;
}

std::optional<uint64_t> Growth::BytesPerStep() const {
  const auto stalls = [](const Part& a, const Part& b) {
    return b.first_step == UINT64_MAX || b.bytes <= a.bytes;
  };
  if (std::adjacent_find(parts_.begin(), parts_.end(), stalls) != parts_.end() ||
      steps_ - top_step_ > std::max<uint64_t>(steps_ / 8, 2)) {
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
  return !has_fallen_ || std::adjacent_find(parts_.begin(), parts_.end(), stalls) == parts_.end();
}

}  // namespace vramtrace
