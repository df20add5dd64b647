// What the commands' parsers share.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"

namespace vramtrace {

using Words = std::vector<std::string>;

inline void AddMine(CLI::App& app, Words& patterns) {
  app.add_option("--mine", patterns, "Count code whose path has this in it as your own")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

// Returns false if it has printed help.
inline bool Parse(CLI::App& app, Words words) {
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
    return true;
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error("{} (see {} --help)", error.what(), app.get_name());
  }
}

}  // namespace vramtrace
