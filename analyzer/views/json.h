// The --json form of each view. Keys may be added, never changed.
#pragma once

#include <string>

#include "views/analysis.h"

namespace vramtrace {

std::string SummaryJson(const Analysis& analysis);
std::string LinesJson(const Analysis& analysis);

}  // namespace vramtrace
