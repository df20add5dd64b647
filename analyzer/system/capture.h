// Runs a program to its end, and captures what it prints.
#pragma once

#include <string>
#include <vector>

namespace vramtrace {

struct Captured {
  int status = 0;  // The exit code, or -1 if a signal killed the program.
  std::string output;
  std::string errors;
};

// The command's first word is a path, and its input is empty. Throws an Error if it cannot be
// started.
Captured Capture(const std::vector<std::string>& command);

}  // namespace vramtrace
