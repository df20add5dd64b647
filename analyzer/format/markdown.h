// Quotes text from outside, so that GitHub's Markdown shows it as it is. It must be printable.
#pragma once

#include <absl/strings/str_replace.h>

#include <string>

namespace vramtrace::markdown {

// In a code span nothing is markup, a link or a mention. Its fence must be longer than any in it.
inline std::string Code(const std::string& text) {
  if (text.empty()) return {};
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  const std::string padding = fence.size() > 1 ? " " : "";
  return fence + padding + text + padding + fence;
}

// A table is cut into cells before code spans are looked for.
inline std::string Cell(const std::string& text) {
  return absl::StrReplaceAll(Code(text), {{"|", "\\|"}});
}

}  // namespace vramtrace::markdown
