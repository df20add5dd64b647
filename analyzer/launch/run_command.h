#pragma once

#include <string>
#include <vector>

namespace vramtrace {

// Runs the command under the shim, with the settings in the environment, and prints the summary.
// Returns the command's exit code, or dies as it did.
int RunCommand(const std::vector<std::string>& command);

}  // namespace vramtrace
