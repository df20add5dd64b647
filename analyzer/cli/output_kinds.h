// How to know each file that a view writes, so that no other file is ever written over.
#pragma once

#include <string_view>

namespace vramtrace {

struct OutputKind {
  std::string_view name;  // "report", "diff --json", or an export's format.
  const char* noun;
  bool (*begins_so)(std::string_view head);
};

// Enough to get past a page's style sheet.
inline constexpr size_t kOutputHeadBytes = 256 << 10;

// Null for a view that writes no file.
const OutputKind* FindOutputKind(std::string_view name);

}  // namespace vramtrace
