// `vramtrace stats`: how well does the allocator use the heaviest device?
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int StatsCommand(CommandLine& line);

}  // namespace vramtrace
