#include "report/timeline_plan.h"

#include "analysis/second_pass.h"

namespace vramtrace::report {
namespace {

constexpr size_t kSpans = 1280;

}  // namespace

TimelinePlan TimelinePlan::OfEvents(const ReportSection& section) {
  TimelinePlan plan;
  // By count, so that a burst is seen; and by time, so that a pause is.
  Downsampler by_count(section.Share(kSpans));
  Downsampler by_time(section.Share(kSpans / 2));
  uint64_t time_us = 0;
  uint64_t highest = 0;
  const auto on_change = [&](const Change& change) {
    if (!Concerns(change, section)) return;
    time_us = std::max(time_us, change.event.time_us);
    const TimelinePoint level{plan.changes++, time_us,
                              change.account[section.layer].totals().live_bytes,
                              change.account[Layer::kDriver].totals().live_bytes};
    by_count.Add(level.number, level);
    by_time.Add(time_us, level);
    if (change.reason == Change::kEarlier) plan.first = level.number;
    if (level.bytes > highest || change.reason == Change::kEarlier) {
      highest = level.bytes;
      plan.peak = level.number;
    }
    if (change.kind != Change::kFailed) return;
    plan.failures.push_back({level.number, change.block});
    if (plan.failures.size() > FailedRequest::kMostKept) plan.failures.pop_front();
  };
  ReplayAgain(*section.analysis, *section.process, on_change,
              [&plan](const Mark& mark) { plan.marks.Add(mark, {plan.changes}); });
  plan.marks.ReduceTo(section.Share(MarkSampler::kMostKept));
  plan.levels = by_count.Kept();
  const std::vector<TimelinePoint> more = by_time.Kept();
  plan.levels.insert(plan.levels.end(), more.begin(), more.end());
  PutInOrder(plan.levels);
  return plan;
}

TimelinePlan TimelinePlan::OfFirstPass(const ReportSection& section, const PeakNotes& notes) {
  const FirstPassObserver& first_pass = *section.process->first_pass;
  TimelinePlan plan;
  plan.changes = notes.timeline.changes();
  uint64_t highest = 0;
  for (const auto& [point, lines] : notes.timeline.Moments()) {
    if (point.bytes <= highest) continue;
    highest = point.bytes;
    plan.peak = point.number;
  }
  plan.failures = notes.timeline.failures();
  plan.marks = first_pass.sampled_marks();
  plan.marks.ReduceTo(section.Share(MarkSampler::kMostKept));
  plan.index = &notes - first_pass.devices().data();
  return plan;
}

}  // namespace vramtrace::report
