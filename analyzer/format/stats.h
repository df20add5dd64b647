// An allocator's counters, ratios and advice, as text and as JSON.
#pragma once

#include <string>

#include "analysis/stats.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatStats(const Stats& stats, const Analysis& analysis, Style style);
std::string StatsJson(const Stats& stats, const Analysis& analysis);

}  // namespace vramtrace
