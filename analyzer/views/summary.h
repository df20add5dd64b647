// How high did each device go, and where?
#pragma once

#include <string>

#include "views/analysis.h"

namespace vramtrace {

std::string FormatSummary(const Analysis& analysis);

}  // namespace vramtrace
