// Fills the timeline of a run that is too long to replay, or has lost its older events. It takes
// the first pass's coarse timeline, and single changes only around the moments that matter.
#pragma once

#include "report/timeline.h"

namespace vramtrace::report {

// `at_peak` has the section's blocks at its peak.
void FillLongTimeline(const ReportSection& section, const PeakNotes& notes,
                      const TimelinePlan& plan, const std::vector<Block>& at_peak,
                      Timeline& timeline);

}  // namespace vramtrace::report
