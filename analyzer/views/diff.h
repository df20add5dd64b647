// What changed between two runs, line by line, wherever the lines have moved?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/ranks.h"

namespace vramtrace {

struct DiffLine {
  struct Side {
    const Site* site;
    const ProcessInfo* process;
    uint64_t bytes;  // The line's own high-water mark.
    const Shape* largest;
  };

  std::optional<Side> before;
  std::optional<Side> after;
  Side latest;  // `after`, unless the line is gone.
};

struct Diff {
  // Both analyses must outlive it.
  Diff(const Analysis& before, const Analysis& after);

  uint64_t peak_before() const { return before ? before->peak() : 0; }
  uint64_t peak_after() const { return after ? after->peak() : 0; }

  std::optional<Contender> before;
  std::optional<Contender> after;
  std::vector<DiffLine> lines;  // Those that changed, the likeliest cause first.
  size_t unchanged = 0;
  size_t moved = 0;  // Of all that both runs have.
};

// Whether they have a process in common, as a run and a copy of its trace do.
bool AreOneRun(const Analysis& before, const Analysis& after);

std::string FormatDiff(const Diff& diff, const Analysis& before, const Analysis& after, bool all);

// The same as a comment for a pull request. `failure` is why it is over its budget, if it is.
std::string DiffMarkdown(const Diff& diff, const Analysis& before, const Analysis& after, bool all,
                         const std::optional<std::string>& failure);

// Those on the comparison, and then the notes of both runs, each saying whose it is.
std::vector<std::string> DiffNotes(const Analysis& before, const Analysis& after);

}  // namespace vramtrace
