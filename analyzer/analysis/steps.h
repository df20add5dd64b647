// Finds a program's steps with no marks, from what repeats in its allocations and frees.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/usage_delta.h"
#include "replay/catalog.h"

namespace vramtrace {

// Something that happens once in each step: an allocation from one stack, or coming to one line.
struct StepMarker {
  static StepMarker OfLine(SiteId site) { return {0, uint64_t{site} + 1}; }
  static StepMarker OfStack(uint64_t stacks) { return {stacks, 0}; }

  auto operator<=>(const StepMarker&) const = default;

  bool is_stack() const { return line == 0; }

  uint64_t stack = 0;
  uint64_t line = 0;
};

inline constexpr SiteId kNoSite = UINT32_MAX;

// Changes are numbered from 0, counting only the blocks in use.
struct Loop {
  StepMarker marker;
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

  void Add(const UsageDelta& delta);

  uint64_t changes() const { return now_.change; }
  SiteId last_site() const { return site_; }
  std::optional<Loop> MainLoop(const Catalog& catalog) const;

  // What MainLoop will probably give. It looks at lines alone, which is quick.
  std::optional<Loop> LikelyLoop() const;

 private:
  // A position in the run, just before a change.
  struct Point {
    uint64_t change = 0;
    uint64_t frees = 0;
    uint64_t digest = 0;  // Of the changes so far, whatever their order.
    uint64_t time_us = 0;
  };

  // The times that one marker came. The changes from one visit to the next are a lap.
  struct Visits {
    void Add(const Point& now, const UsageDelta& delta);
    uint64_t span() const { return last.change - first.change; }

    StepMarker marker;
    Point first = {};
    Point last = {};
    uint64_t count = 0;
    uint64_t last_lap = 0;       // Its digest.
    uint64_t in_equal_laps = 0;  // The changes in laps that equalled the lap before.
    uint64_t stacks = 0;         // Of the last visit.
  };

  void ForgetRareStacks();
  bool CanBeLoop(const Visits& visits) const;
  std::optional<Loop> BestOf(std::vector<const Visits*> candidates) const;

  SiteId site_ = kNoSite;
  Point now_;
  std::vector<Visits> line_visits_;  // By site.
  absl::flat_hash_map<uint64_t, Visits> stack_visits_;
};

}  // namespace vramtrace
