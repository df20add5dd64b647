// `vramtrace info`: what the machine has, and whether tracing works on it.
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int InfoCommand(CommandLine& line);

}  // namespace vramtrace
