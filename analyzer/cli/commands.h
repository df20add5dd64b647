// The one table of commands. The overview, each command's examples, the suggestions for a mistyped
// word and the dispatch all come from it.
#pragma once

#include <string_view>
#include <vector>

#include "command/command_line.h"

namespace vramtrace {

struct Command {
  struct Example {
    std::string_view arguments;
    std::string_view purpose;
  };

  std::string_view name;
  int (*run)(CommandLine& line);       // Returns the exit status.
  std::string_view usage = {};         // What follows the name in the overview.
  std::string_view purpose = {};       // Empty for what only vramtrace itself calls.
  std::vector<Example> examples = {};  // They end its --help, and a test runs each.
};

// `run` comes first.
const std::vector<Command>& Commands();

// `arguments` are the words after its name.
int Execute(const Command& command, Words arguments);

}  // namespace vramtrace
