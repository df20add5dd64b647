// Finds a program's steps with no marks, from what repeats in its changes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "replay/replay.h"

namespace vramtrace {

// Something that happens once in each step: an allocation from one stack, or coming to one line.
class StepMarkers {
 public:
  // Calls `visit` with each marker that the change is.
  template <typename Visit>
  void Of(const Change& change, Visit visit) {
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
  std::optional<Loop> MainLoop(const Catalog& catalog) const;

 private:
  // The changes from one visit to the next are a lap.
  struct Visits {
    Loop loop;
    uint64_t digest_at_last = 0;
    uint64_t last_lap = 0;  // A digest of its changes, in any order.
    uint64_t in_equal_laps = 0;
    uint64_t frees_at_first = 0;
    uint32_t python_stack = 0;
  };

  StepMarkers markers_;
  absl::flat_hash_map<StepMarkers::Marker, Visits> visits_;
  uint64_t changes_ = 0;
  uint64_t frees_ = 0;
  uint64_t digest_ = 0;
};

}  // namespace vramtrace
