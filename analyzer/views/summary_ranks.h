// The summary's part for a job: its ranks side by side, and the lines that make one heavier.
#pragma once

#include <string>

#include "analysis/ranks.h"
#include "format/terminal.h"

namespace vramtrace {

// `alarms` go first.
std::string FormatRanks(const RankComparison& comparison, const std::string& alarms, Style style);

}  // namespace vramtrace
