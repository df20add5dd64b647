// `vramtrace log`: which line took, and which gave back, which memory?
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int LogCommand(CommandLine& line);

}  // namespace vramtrace
