#include "analysis/mark_sampler.h"

#include <absl/strings/ascii.h>

#include <utility>

namespace vramtrace {
namespace {

constexpr uint64_t kAlwaysKept = 3;
constexpr size_t kMostFamilies = 64;

}  // namespace

void MarkSampler::Add(const Mark& mark, const std::vector<uint64_t>& changes) {
  if (mark.kind == Mark::kEnd) {
    if (const auto open = open_.extract(mark.region))
      kept_[open.mapped()].end = Instant{changes, mark.time_us};
    return;
  }
  ++count_;
  const uint64_t occurrence = CountOf(mark.name)++;
  if (!Keeps(occurrence)) return;
  const bool is_region = mark.kind == Mark::kBegin;
  if (is_region) open_[mark.region] = kept_.size();
  kept_.push_back(
      {std::string(mark.name), {changes, mark.time_us}, std::nullopt, is_region, occurrence});
  ReduceTo(kMostKept);
}

void MarkSampler::ReduceTo(size_t limit) {
  while (kept_.size() > limit + kAlwaysKept * counts_.size()) Halve();
}

bool MarkSampler::Keeps(uint64_t occurrence) const {
  return occurrence < kAlwaysKept || occurrence % stride_ == 0;
}

uint64_t& MarkSampler::CountOf(std::string_view name) {
  std::string family(name);
  std::erase_if(family, absl::ascii_isdigit);
  if (counts_.size() >= kMostFamilies && !counts_.contains(family)) family.clear();
  return counts_[family];
}

void MarkSampler::Halve() {
  stride_ *= 2;
  std::vector<size_t> new_indexes;
  for (Kept& mark : std::exchange(kept_, {})) {
    const bool stays = Keeps(mark.occurrence);
    new_indexes.push_back(stays ? kept_.size() : SIZE_MAX);
    if (stays) kept_.push_back(std::move(mark));
  }
  for (const auto& [region, index] : std::exchange(open_, {})) {
    if (new_indexes[index] != SIZE_MAX) open_[region] = new_indexes[index];
  }
}

}  // namespace vramtrace
