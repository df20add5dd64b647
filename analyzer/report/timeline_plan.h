// Which moments, failures and marks a timeline will show.
#pragma once

#include <deque>
#include <vector>

#include "analysis/coarse_timeline.h"
#include "analysis/mark_sampler.h"
#include "report/section.h"

namespace vramtrace::report {

struct TimelinePlan {
  // This takes a pass over all the events.
  static TimelinePlan OfEvents(const ReportSection& section);
  // This has no levels: its coarse timeline stands for them.
  static TimelinePlan OfFirstPass(const ReportSection& section, const PeakNotes& notes);

  // How many of this timeline's changes came before it.
  uint64_t ChangesAt(const MarkSampler::Instant& instant) const {
    return index < instant.changes.size() ? instant.changes[index] : 0;
  }

  uint64_t changes = 0;
  uint64_t first = 0;  // The changes up to this one only bring in a thinned trace's earlier blocks.
  uint64_t peak = 0;   // The number of the change that reached it.
  std::vector<TimelinePoint> levels;
  std::deque<FailedRequest> failures;  // The last ones.
  MarkSampler marks;
  size_t index = 0;  // Of this timeline, among those that the marks count for.
};

// Whether the timeline counts the change. Every pass asks, so that they number the changes alike.
inline bool Concerns(const Change& change, const ReportSection& section) {
  return change.block.device == section.device && IsOnTimeline(change, section.layer);
}

}  // namespace vramtrace::report
