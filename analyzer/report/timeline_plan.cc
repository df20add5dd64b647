#include "report/timeline_plan.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include "analysis/second_pass.h"
#include "report/elide.h"

namespace vramtrace::report {
namespace {

constexpr size_t kSpans = 1280;
constexpr size_t kMarks = 600;
constexpr size_t kMostFailures = 50;

// A rare mark must not be lost among millions of steps. So each family of names keeps its first
// few, and every n-th of the rest.
class MarkSampler {
 public:
  explicit MarkSampler(size_t limit) : limit_(limit) {}

  void Add(const Mark& mark, TimelinePlan& plan) {
    std::vector<TimelinePlan::Label>& labels = plan.labels;
    const TimelinePlan::Instant now{plan.changes, mark.time_us};
    if (mark.kind == Mark::kEnd) {
      if (const auto open = open_.extract(mark.region)) labels[open.mapped()].end = now;
      return;
    }
    ++plan.marks;
    const uint64_t occurrence = CountOf(mark.name)++;
    if (!Keeps(occurrence)) return;
    const bool is_region = mark.kind == Mark::kBegin;
    if (is_region) open_[mark.region] = labels.size();
    labels.push_back({Elide(mark.name), now, std::nullopt, is_region, occurrence});
    if (labels.size() > limit_ + kAlwaysKept * counts_.size()) Halve(labels);
  }

 private:
  static constexpr uint64_t kAlwaysKept = 3;
  static constexpr size_t kMostFamilies = 64;

  bool Keeps(uint64_t occurrence) const {
    return occurrence < kAlwaysKept || occurrence % stride_ == 0;
  }

  uint64_t& CountOf(std::string_view name) {
    std::string family(name);
    std::erase_if(family, absl::ascii_isdigit);
    if (counts_.size() >= kMostFamilies && !counts_.contains(family)) family.clear();
    return counts_[family];
  }

  void Halve(std::vector<TimelinePlan::Label>& labels) {
    stride_ *= 2;
    std::vector<size_t> new_indexes;
    for (TimelinePlan::Label& label : std::exchange(labels, {})) {
      const bool kept = Keeps(label.occurrence);
      new_indexes.push_back(kept ? labels.size() : SIZE_MAX);
      if (kept) labels.push_back(std::move(label));
    }
    for (const auto& [region, index] : std::exchange(open_, {})) {
      if (new_indexes[index] != SIZE_MAX) open_[region] = new_indexes[index];
    }
  }

  size_t limit_;
  uint64_t stride_ = 1;
  absl::flat_hash_map<std::string, uint64_t> counts_;
  absl::flat_hash_map<uint64_t, size_t> open_;  // Indexes of labels, by region.
};

}  // namespace

TimelinePlan::TimelinePlan(const ReportSection& section) {
  // By count, so that a burst is seen; and by time, so that a pause is.
  Downsampler by_count(section.Share(kSpans));
  Downsampler by_time(section.Share(kSpans / 2));
  MarkSampler marks_kept(section.Share(kMarks));
  uint64_t time_us = 0;
  uint64_t highest = 0;
  const auto on_change = [&](const Change& change) {
    if (!Concerns(change, section)) return;
    time_us = std::max(time_us, change.event.time_us);
    const TimelinePoint level{changes++, time_us, change.account[section.layer].totals().live_bytes,
                              change.account[Layer::kDriver].totals().live_bytes};
    by_count.Add(level.number, level);
    by_time.Add(time_us, level);
    if (level.bytes > highest) {
      highest = level.bytes;
      peak = level.number;
    }
    if (change.kind != Change::kFailed) return;
    failures.push_back({level.number, change.block});
    if (failures.size() > kMostFailures) failures.pop_front();
  };
  ReplayAgain(*section.analysis, *section.process, on_change,
              [&](const Mark& mark) { marks_kept.Add(mark, *this); });
  levels = by_count.Kept();
  const std::vector<TimelinePoint> more = by_time.Kept();
  levels.insert(levels.end(), more.begin(), more.end());
  PutInOrder(levels);
}

}  // namespace vramtrace::report
