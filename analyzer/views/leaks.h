// `vramtrace leaks`: what grows with every step, and what is never freed?
#pragma once

#include <string>

#include "analysis/leaks.h"
#include "command/command_line.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatLeaks(const Analysis& analysis, bool all, Style style);
std::string LeaksJson(const Analysis& analysis);

int LeaksCommand(CommandLine& line);

}  // namespace vramtrace
