// The first of a timeline's two replays: which moments, failures and marks it will show.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "replay/marks.h"
#include "report/subject.h"
#include "views/thinner.h"

namespace vramtrace::report {

struct Outline {
  struct Refusal {
    uint64_t number;
    Block request;
  };

  struct Instant {
    uint64_t changes;  // That came before it.
    uint64_t time_us;
  };

  struct Label {
    std::string name;
    Instant begin;
    std::optional<Instant> end;  // Empty for a point, and for a region that never ends.
    bool is_region;
    uint64_t occurrence;  // Among those whose names differ only in digits.
  };

  explicit Outline(const Subject& subject);

  uint64_t changes = 0;
  uint64_t peak = 0;  // The number of its change.
  std::vector<Level> levels;
  std::deque<Refusal> failures;  // The last ones.
  std::vector<Label> labels;
  uint64_t marks = 0;  // Points and regions, kept or not.
};

// Both replays number the same changes.
inline bool Concerns(const Change& change, const Subject& subject) {
  const Block& block = change.block;
  if (block.device != subject.device) return false;
  return block.In(subject.layer) || (block.In(Layer::kDriver) && change.kind != Change::kFailed) ||
         IsInUse(block.role);
}

}  // namespace vramtrace::report
