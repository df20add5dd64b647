#pragma once

#include <string>
#include <vector>

namespace vramtrace {

struct Captured {
  int status = 0;  // As it exited, or -1 after a signal.
  std::string output;
  std::string errors;
};

// Runs a program to its end, with no input. Throws an Error if it cannot be started.
Captured Capture(const std::vector<std::string>& command);

}  // namespace vramtrace
