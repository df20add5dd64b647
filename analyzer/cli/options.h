// What the commands' parsers share.
#pragma once

#include <absl/strings/str_replace.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "cli/examples.h"
#include "cli/suggestion.h"
#include "trace/masking.h"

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
    // An option that was meant for the program may have a secret in it.
    std::string message = error.what();
    for (const std::string& word : app.remaining()) {
      if (word.find('=') != std::string::npos)
        absl::StrReplaceAll({{word, MaskedCommand(word)}}, &message);
    }
    throw Error("{}{} (see {} --help)", message, SuggestOption(app), app.get_name());
  }
}

}  // namespace vramtrace
