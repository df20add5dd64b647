// Fits text to the width of a screen.
#pragma once

#include <cstddef>
#include <string>

namespace vramtrace {

inline constexpr size_t kScreenColumns = 120;
inline constexpr size_t kScreenLines = 30;

// An indented line that ends in a column of its own, as of source text, is cut there. Any other is
// wrapped.
std::string FitToWidth(const std::string& text);

}  // namespace vramtrace
