// `vramtrace summary`: how high did each device go, and where? The launcher prints it too.
#pragma once

#include <string>

#include "analysis/analysis.h"
#include "command/command_line.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatSummary(const Analysis& analysis, Style style);
std::string SummaryJson(const Analysis& analysis);  // In summary_json.cc.

int SummaryCommand(CommandLine& line);

}  // namespace vramtrace
