#include "report/outline.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include "report/brief.h"

namespace vramtrace::report {
namespace {

constexpr size_t kSpans = 1280;
constexpr size_t kMarks = 600;
constexpr size_t kMostFailures = 50;

// A rare mark must not be lost among millions of steps. So each family of names keeps its first
// few, and every n-th of the rest.
class MarkThinner {
 public:
  explicit MarkThinner(size_t limit) : limit_(limit) {}

  void Add(const Mark& mark, Outline& outline) {
    std::vector<Outline::Label>& labels = outline.labels;
    const Outline::Instant now{outline.changes, mark.time_us};
    if (mark.kind == Mark::kEnd) {
      if (const auto open = open_.extract(mark.region)) labels[open.mapped()].end = now;
      return;
    }
    ++outline.marks;
    const uint64_t occurrence = CountOf(mark.name)++;
    if (!Keeps(occurrence)) return;
    const bool is_region = mark.kind == Mark::kBegin;
    if (is_region) open_[mark.region] = labels.size();
    labels.push_back({Brief(mark.name), now, std::nullopt, is_region, occurrence});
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

  void Halve(std::vector<Outline::Label>& labels) {
    stride_ *= 2;
    std::vector<size_t> new_indexes;
    for (Outline::Label& label : std::exchange(labels, {})) {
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

Outline::Outline(const Subject& subject) {
  // By count, so that a burst is seen; and by time, so that a pause is.
  Thinner by_count(subject.Share(kSpans));
  Thinner by_time(subject.Share(kSpans / 2));
  MarkThinner marks_kept(subject.Share(kMarks));
  uint64_t time_us = 0;
  uint64_t highest = 0;
  const auto on_change = [&](const Change& change) {
    if (!Concerns(change, subject)) return;
    time_us = std::max(time_us, change.event.time_us);
    const Level level{changes++, time_us, change.account[subject.layer].totals().live_bytes,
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
  ReplayAgain(*subject.analysis, *subject.process, on_change,
              [&](const Mark& mark) { marks_kept.Add(mark, *this); });
  levels = by_count.Kept();
  const std::vector<Level> more = by_time.Kept();
  levels.insert(levels.end(), more.begin(), more.end());
  PutInOrder(levels);
}

}  // namespace vramtrace::report
