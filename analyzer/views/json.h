// The --json form of each view. Keys may be added, never changed.
#pragma once

#include <string>

#include "views/diff.h"
#include "views/live.h"
#include "views/stats.h"

namespace vramtrace {

std::string SummaryJson(const Analysis& analysis);
std::string LinesJson(const Analysis& analysis);
std::string LiveJson(const Analysis& analysis, const LiveOptions& options);
std::string LeaksJson(const Analysis& analysis);
std::string StatsJson(const Stats& stats, const Analysis& analysis);
std::string DiffJson(const Diff& diff, const Analysis& before, const Analysis& after);

}  // namespace vramtrace
