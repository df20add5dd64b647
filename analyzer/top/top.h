// `vramtrace top`: on a terminal, shows a job live until it ends or the user quits, and then leaves
// the last screen. Anywhere else it prints that one screen.
#pragma once

#include "command/command_line.h"

namespace vramtrace {

int TopCommand(CommandLine& line);

}  // namespace vramtrace
