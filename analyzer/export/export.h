// `vramtrace export`: a run in the format of another tool.
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int ExportCommand(CommandLine& line);

}  // namespace vramtrace
