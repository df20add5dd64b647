// `vramtrace lines`: which lines allocate, and how much of the peak does each hold?
#pragma once

#include <string>

#include "analysis/analysis.h"
#include "command/command_line.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatLines(const Analysis& analysis, Style style);
std::string LinesJson(const Analysis& analysis);

int LinesCommand(CommandLine& line);

}  // namespace vramtrace
