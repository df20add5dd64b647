// Which lines allocate, and how much of the peak does each hold?
#pragma once

#include <string>

#include "views/analysis.h"

namespace vramtrace {

std::string FormatLines(const Analysis& analysis);

// The table for one device, with at most `limit` lines.
std::string FormatLineTable(const ProcessAnalysis& process, const Tally& tally, size_t limit);

}  // namespace vramtrace
