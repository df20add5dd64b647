// The summary's part for a job: its ranks side by side, and the lines that make one heavier.
#pragma once

#include <string>

#include "analysis/ranks.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatRanks(const RankComparison& comparison, Style style);

}  // namespace vramtrace
