// Makes a command load the shim: through LD_PRELOAD on Linux, and DYLD_INSERT_LIBRARIES on macOS.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "host/settings.h"

namespace vramtrace {

// The command to run, and what to add to its environment.
struct Injection {
  // Puts `entry` at the front of a variable that holds a list separated by colons.
  void Prepend(const std::string& variable, const std::string& entry) {
    const char* before = protocol::Setting(variable.c_str());
    variables.push_back(variable + '=' + entry +
                        (before != nullptr ? std::string(":") + before : ""));
  }

  std::vector<std::string> command;
  std::vector<std::string> variables;  // Each is NAME=VALUE.
};

const char* ShimFileName();

// Warns if it can tell that the shim will not load.
Injection Inject(const Path& shim, const Path& run, const std::vector<std::string>& command);

// Call this once the command has ended. On macOS, it warns if the shim never loaded.
void CheckInjection(const Path& run, const Injection& injection);

}  // namespace vramtrace
