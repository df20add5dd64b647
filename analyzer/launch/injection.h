// How each system is made to load the shim into a command.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "host/settings.h"

namespace vramtrace {

struct Injection {
  // Puts `entry` at the front of a list that colons separate.
  void Prepend(const std::string& variable, const std::string& entry) {
    const char* before = protocol::Setting(variable.c_str());
    variables.push_back(variable + '=' + entry +
                        (before != nullptr ? std::string(":") + before : ""));
  }

  std::vector<std::string> command;
  std::vector<std::string> variables;
};

const char* ShimFileName();

// Warns if it can tell that the shim will not load.
Injection Inject(const Path& shim, const Path& run, const std::vector<std::string>& command);

// Once the command is over. It warns if the shim never loaded, where that can be known.
void CheckInjection(const Path& run, const Injection& injection);

}  // namespace vramtrace
