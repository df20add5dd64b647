// The options of `vramtrace run`. Each sets the variable that the shim or the collector reads.
#pragma once

#include "command/command_line.h"

namespace vramtrace {

// Parses them, and runs the program that follows.
int TraceCommand(CommandLine& line);

}  // namespace vramtrace
