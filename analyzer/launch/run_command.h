// The `run` command: starts a program with the shim loaded, and stays beside it until it ends.
#pragma once

#include <string>
#include <vector>

namespace vramtrace {

// Whether the run's summary goes to stderr when the program has ended.
enum class Summary { kPrint, kOmit };

// Runs the command under the shim, with the settings in the environment. Returns the command's exit
// code, or dies of the signal that the command died of.
int RunCommand(const std::vector<std::string>& command, Summary summary = Summary::kPrint);

}  // namespace vramtrace
