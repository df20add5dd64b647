// `vramtrace attach`: starts tracing in a Python that is already running.
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int AttachCommand(CommandLine& line);

}  // namespace vramtrace
