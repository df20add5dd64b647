// What the commands' parsers share.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "cli/examples.h"
#include "cli/suggestion.h"

namespace vramtrace {

using Words = std::vector<std::string>;

inline void AddMine(CLI::App& app, Words& patterns) {
  app.add_option("--mine", patterns, "Count code whose path has this in it as your own")
      ->type_name("PATTERN")
      ->allow_extra_args(false);
}

// "; did you mean --json?", for the first option that `app` did not know. Empty if none is near.
inline std::string SuggestOption(const CLI::App& app) {
  Words names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const std::string& word : app.remaining()) {
    if (!word.starts_with("--")) continue;
    const std::string meant = Suggestion(word.substr(0, word.find('=')), names);
    return meant.empty() ? "" : "; did you mean " + meant + '?';
  }
  return {};
}

// Returns false if it has printed help.
inline bool Parse(CLI::App& app, Words words) {
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
    return true;
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}{}", app.help(), ExamplesOf(app.get_name()));
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error("{}{} (see {} --help)", error.what(), SuggestOption(app), app.get_name());
  }
}

}  // namespace vramtrace
