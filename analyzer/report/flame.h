// The data of a flame graph.
#pragma once

#include "analysis/groups.h"
#include "report/section.h"
#include "report/tables.h"

namespace vramtrace::report {

// The stacks as a tree: rows of parent, frame and bytes, with each parent before its children. Row
// 0 is the root. Beyond a limit, the lightest are left out, and still count in their callers.
Json Flame(const BlockSums& sums, const ReportSection& section, Tables& tables);

}  // namespace vramtrace::report
