#include "report/long_timeline.h"

#include "analysis/second_pass.h"

namespace vramtrace::report {
namespace {

// Single changes cost a replay from a checkpoint, so only the page's main section gets them.
constexpr double kShareForChanges = 0.4;

class LongTimeline {
 public:
  LongTimeline(const ReportSection& section, const PeakNotes& notes, Timeline& timeline)
      : section_(section), timeline_(timeline), coarse_(notes.timeline.Moments()) {}

  // `blocks` are those at that moment, or null if they are not known.
  void Show(uint64_t number, uint64_t time_us, const std::vector<Block>* blocks) {
    if (number >= next_ && section_.share >= kShareForChanges) AddChangesAround(number, time_us);
    if (number < next_ || blocks == nullptr) return;
    AddCoarseBefore(number);
    timeline_.Add(number, time_us, *blocks);
    next_ = number + 1;
  }

 private:
  void AddCoarseBefore(uint64_t number) {
    for (const CoarseTimeline::Moment& moment : coarse_) {
      if (moment.point.number >= next_ && moment.point.number < number) timeline_.Add(moment);
    }
  }

  void AddChangesAround(uint64_t centre, uint64_t time_us) {
    const uint64_t first = std::max(next_, centre - std::min(centre, timeline_.reach()));
    const uint64_t last = centre + timeline_.reach();
    SecondPass pass(*section_.analysis, *section_.process, time_us);
    const PeakNotes* at_start = pass.at_start().FindPeaks(section_.device);
    uint64_t number = at_start != nullptr ? at_start->timeline.changes() : 0;
    if (number > centre) return;
    bool has_begun = false;
    const auto on_change = [&](const Change& change) {
      if (!Concerns(change, section_)) return;
      if (has_begun) {
        timeline_.Add(number, change);
      } else if (number >= first && change.is_call()) {
        if (number > centre) return pass.Stop();
        has_begun = true;
        AddCoarseBefore(number);
        timeline_.Add(number, change.event.time_us,
                      pass.replay().ledger().BlocksOn(section_.device));
      }
      if (has_begun) next_ = number + 1;
      if (number++ == last) pass.Stop();
    };
    try {
      pass.Run(on_change);
    } catch (const Error&) {
      return;  // Where the trace is damaged, the coarse timeline has to do.
    }
  }

  const ReportSection& section_;
  Timeline& timeline_;
  std::vector<CoarseTimeline::Moment> coarse_;
  uint64_t next_ = 0;  // The timeline has all that it gets of the changes before this.
};

}  // namespace

void FillLongTimeline(const ReportSection& section, const PeakNotes& notes,
                      const TimelinePlan& plan, const std::vector<Block>& at_peak,
                      Timeline& timeline) {
  LongTimeline filler(section, notes, timeline);
  for (const uint64_t centre : timeline.centres()) {
    if (centre == plan.changes - 1) {
      const std::vector<Block> at_end = section.replay().ledger().BlocksOn(section.device);
      filler.Show(centre, notes.timeline.last_us(), &at_end);
    } else if (centre == plan.peak) {
      filler.Show(centre, notes.in_use.time_us(), &at_peak);
    } else {
      const uint64_t time_us = plan.failures.back().request.allocated_us;
      const std::optional<OutOfMemory>& failure = section.out_of_memory;
      const bool is_known = failure && failure->snapshot.time_us == time_us;
      filler.Show(centre, time_us, is_known ? &failure->snapshot.blocks : nullptr);
    }
  }
}

}  // namespace vramtrace::report
