// The data of the pages of `report` and `diff --html`, which the script in page/ draws. Each is
// JSON with no "<" in it, and a few MiB at most for a run of any length.
#pragma once

#include <optional>
#include <string>

#include "analysis/diff.h"

namespace vramtrace {

// Without `by`, the timeline and the table are by line, and the flame graphs by stack.
std::string ReportData(const Analysis& analysis, std::optional<GroupBy> by);
std::string DiffData(const Diff& diff, const std::optional<std::string>& failure);

}  // namespace vramtrace
