#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace vramtrace {

using Texts = std::initializer_list<std::string_view>;

inline bool HasAny(std::string_view text, Texts parts) {
  return std::any_of(parts.begin(), parts.end(), [text](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  });
}

inline bool StartsWithAny(std::string_view text, Texts prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [text](std::string_view prefix) { return text.starts_with(prefix); });
}

inline std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace vramtrace
