// The data of the page's map of an allocator's segments.
#pragma once

#include "report/section.h"
#include "report/tables.h"

namespace vramtrace::report {

// An allocator's segments, with their blocks and so their gaps. Beyond a limit, those with the most
// free bytes are listed; the totals are of all.
Json Segments(const std::vector<Block>& blocks, const ReportSection& section, Tables& tables);

}  // namespace vramtrace::report
