// Finds a program's steps with no marks, from what repeats in its changes.
#pragma once

#include <optional>
#include <vector>

#include "replay/replay.h"
#include "replay/slab_map.h"

namespace vramtrace {

// Something that happens once in each step: an allocation from one stack, or coming to one line.
class StepMarkers {
 public:
  // Calls `visit` with each marker that the change is.
  template <typename Visit>
  [[gnu::always_inline]] void Of(const Change& change, Visit visit) {
    if (change.site != site_) visit(Marker{0, change.site + 1});
    site_ = change.site;
    if (change.kind == Change::kAdded) visit(Marker{StackKey(change.event), 0});
  }

  using Marker = std::pair<uint64_t, uint64_t>;

  static uint64_t StackKey(const Event& event) {
    return uint64_t{event.native_stack} << 32 | event.python_stack;
  }

 private:
  SiteId site_ = UINT32_MAX;
};

struct Loop {
  StepMarkers::Marker marker;
  uint64_t steps = 0;
  uint64_t first_change = 0;
  uint64_t last_change = 0;  // Where the last step begins.
  uint64_t first_us = 0;
  uint64_t last_us = 0;
  bool frees = false;        // Its steps free something.
  bool runs_to_end = false;  // Hardly anything changes after it.
};

class StepFinder {
 public:
  static constexpr uint64_t kFewestSteps = 5;

  // Takes the changes of what is in use, on all devices.
  void Add(const Change& change);

  uint64_t changes() const { return changes_; }
  const StepMarkers& markers() const { return markers_; }
  std::optional<Loop> MainLoop(const Catalog& catalog) const;

  // What MainLoop will probably give. It looks at lines alone, which is quick.
  std::optional<Loop> LikelyLoop() const;

 private:
  // The changes from one visit to the next are a lap.
  struct Visits {
    uint64_t count = 0;
    uint64_t last_change = 0;
    uint64_t last_us = 0;
    uint64_t frees_at_last = 0;
    uint64_t digest_at_last = 0;
    uint64_t last_lap = 0;  // A digest of its changes, in any order.
    uint64_t in_equal_laps = 0;
    uint32_t python_stack = 0;

    StepMarkers::Marker marker;
    uint64_t first_change = 0;
    uint64_t first_us = 0;
    uint64_t frees_at_first = 0;
  };

  Visits& FirstVisit(const StepMarkers::Marker& marker, const Change& change);
  bool CanBeLoop(const Visits& visits) const;
  std::optional<Loop> BestOf(std::vector<const Visits*> candidates) const;

  StepMarkers markers_;
  std::vector<Visits> line_visits_;
  SlabMap<uint64_t, Visits> stack_visits_;
  uint64_t changes_ = 0;
  uint64_t frees_ = 0;
  uint64_t digest_ = 0;
};

}  // namespace vramtrace
