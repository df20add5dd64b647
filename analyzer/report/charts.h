// One section's timeline, flame graphs, table and segments. It takes two more passes over the
// trace, and a third for a key other than the line.
#pragma once

#include "report/section.h"
#include "report/tables.h"

namespace vramtrace::report {

Json Charts(const ReportSection& section, Tables& tables);

}  // namespace vramtrace::report
