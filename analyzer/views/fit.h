// `vramtrace fit`: what is the largest batch size that fits?
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int FitCommand(CommandLine& line);

}  // namespace vramtrace
