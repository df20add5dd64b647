#pragma once

#include "report/subject.h"
#include "report/tables.h"
#include "views/whole_stack.h"

namespace vramtrace::report {

// The stacks as a tree: rows of parent, frame and bytes, with each parent before its children. Row
// 0 is the root. Beyond a limit, the lightest are left out, and still count in their callers.
Json Flame(const StackSums& sums, const Subject& subject, Tables& tables);

}  // namespace vramtrace::report
