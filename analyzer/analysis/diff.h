// What changed between two runs, group by group, wherever the lines have moved?
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/groups.h"
#include "analysis/peaks.h"

namespace vramtrace {

// A group of blocks, such as a line's, in the two runs.
struct DiffRow {
  struct Side {
    const Site& site() const { return replay->sites()[example.site]; }

    const Replay* replay;
    Block example;  // It shows what the group's blocks have in common.
    bool has_one_line;
    uint64_t bytes;  // The group's own high-water mark.
    const Shape* largest;
  };

  uint64_t bytes_before() const { return before ? before->bytes : 0; }
  uint64_t bytes_after() const { return after ? after->bytes : 0; }

  std::optional<Side> before;
  std::optional<Side> after;
  Side latest;                              // `after`, unless the group is gone.
  std::optional<uint32_t> moved_from = {};  // The line's number before, if that was another.
};

// It compares each run's heaviest device.
struct Diff {
  uint64_t peak_before() const { return before ? before->peak() : 0; }
  uint64_t peak_after() const { return after ? after->peak() : 0; }

  const Analysis* run_before;
  const Analysis* run_after;
  GroupBy by;
  std::optional<ProcessDevice> before;
  std::optional<ProcessDevice> after;
  std::vector<DiffRow> rows = {};  // Those that changed, the likeliest cause first.
  // What each category held at the two peaks, the largest change first. Empty if few are known.
  std::vector<std::pair<Category, std::pair<uint64_t, uint64_t>>> categories = {};
  size_t unchanged = 0;
  size_t moved = 0;  // Of all that both runs have.
  bool is_one_run = false;
  std::optional<PeakChange> other_growth = {};     // The largest on a device that is not compared.
  std::optional<PeakChange> reserved_growth = {};  // The largest on any device.
};

// Both analyses must outlive the result.
Diff Compare(const Analysis& before, const Analysis& after, GroupBy by);

// Whether they have a process in common, as a run and a copy of its trace do.
bool AreOneRun(const Analysis& before, const Analysis& after);

}  // namespace vramtrace
