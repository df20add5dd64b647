// Prints a run's summary from a child process, which can crash, run out of memory or be interrupted
// without changing the status that the launcher exits with.
#pragma once

#include "base/file.h"

namespace vramtrace {

// Returns once the summary has been printed, or warns if that failed.
void PrintSummary(const Path& run);

}  // namespace vramtrace
