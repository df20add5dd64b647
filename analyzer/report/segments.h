#pragma once

#include "report/subject.h"
#include "report/tables.h"

namespace vramtrace::report {

// An allocator's segments, with their blocks and so their gaps. Beyond a limit, those with the most
// free bytes are listed; the totals are of all.
Json Segments(const std::vector<Block>& blocks, const Subject& subject, Tables& tables);

}  // namespace vramtrace::report
