// The first of a timeline's two passes: which moments, failures and marks it will show.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "analysis/downsampler.h"
#include "replay/marks.h"
#include "report/section.h"

namespace vramtrace::report {

struct TimelinePlan {
  struct FailedRequest {
    uint64_t number;
    Block request;
  };

  struct Instant {
    uint64_t changes;  // How many came before it.
    uint64_t time_us;
  };

  struct Label {
    std::string name;
    Instant begin;
    std::optional<Instant> end;  // Empty for a point, and for a region that never ends.
    bool is_region;
    uint64_t occurrence;  // Among those whose names differ only in digits.
  };

  explicit TimelinePlan(const ReportSection& section);

  uint64_t changes = 0;
  uint64_t peak = 0;  // The number of the change that reached it.
  std::vector<TimelinePoint> levels;
  std::deque<FailedRequest> failures;  // The last ones.
  std::vector<Label> labels;
  uint64_t marks = 0;  // Points and regions, kept or not.
};

// Whether the timeline counts the change. Both passes ask, so that they number the changes alike.
inline bool Concerns(const Change& change, const ReportSection& section) {
  const Block& block = change.block;
  if (block.device != section.device) return false;
  return block.In(section.layer) || (block.In(Layer::kDriver) && change.kind != Change::kFailed) ||
         IsInUse(block.role);
}

}  // namespace vramtrace::report
