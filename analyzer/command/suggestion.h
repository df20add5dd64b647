// Finds the command or option that a mistyped word was meant to be.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace vramtrace {

// How many letters must be added, dropped, changed, or swapped with a neighbour.
inline size_t TypingErrors(std::string_view typed, std::string_view meant) {
  std::vector<std::vector<size_t>> errors(typed.size() + 1, std::vector<size_t>(meant.size() + 1));
  std::iota(errors[0].begin(), errors[0].end(), size_t{0});
  for (size_t i = 1; i <= typed.size(); ++i) {
    errors[i][0] = i;
    for (size_t j = 1; j <= meant.size(); ++j) {
      errors[i][j] = std::min({errors[i - 1][j] + 1, errors[i][j - 1] + 1,
                               errors[i - 1][j - 1] + (typed[i - 1] == meant[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == meant[j - 2] && typed[i - 2] == meant[j - 1]) {
        errors[i][j] = std::min(errors[i][j], errors[i - 2][j - 2] + 1);
      }
    }
  }
  return errors.back().back();
}

// The nearest of `names`, whose dashes may be left out. Empty if none is near.
inline std::string Suggestion(std::string_view typed, const std::vector<std::string>& names) {
  const size_t dashes = std::min(typed.find_first_not_of('-'), typed.size());
  std::string nearest;
  size_t fewest = typed.size() - dashes > 5 ? 3 : 2;
  for (const std::string& name : names) {
    const size_t errors = std::min(TypingErrors(typed, name),
                                   TypingErrors(typed, name.substr(name.find_first_not_of('-'))));
    if (errors < fewest) {
      fewest = errors;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace vramtrace
