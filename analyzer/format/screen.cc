#include "format/screen.h"

#include <absl/strings/str_split.h>

#include "host/printable.h"

namespace vramtrace {
namespace {

// Where the character in that column begins, or the line's size. Colours take no room.
size_t OffsetOf(std::string_view line, size_t column) {
  size_t offset = 0;
  while (offset < line.size()) {
    if (line[offset] == '\x1b') {
      offset = std::min(line.find('m', offset), line.size() - 1) + 1;
    } else if (column-- == 0) {
      break;
    } else {
      offset += protocol::FirstCharacter(std::span(line).subspan(offset)).bytes;
    }
  }
  return offset;
}

std::string FitLine(std::string_view line) {
  const size_t end = OffsetOf(line, kScreenColumns);
  if (end == line.size()) return std::string(line);
  const size_t indent = line.find_first_not_of(' ');
  const size_t cut = OffsetOf(line, kScreenColumns - 3);
  const size_t gap = line.find("  ", indent);
  const size_t last_column = line.rfind("  ", cut);
  const size_t space = line.rfind(' ', end);
  // A path and its line number are never cut.
  const bool cuts_place = line.substr(space + 1, line.find(' ', end) - space - 1).find(".py:") !=
                          std::string_view::npos;
  if (indent > 0 && gap < cut && last_column != std::string_view::npos && !cuts_place) {
    const std::string_view kept = line.substr(0, cut);
    return kept.ends_with("  ") ? std::string(kept.substr(0, kept.find_last_not_of(' ') + 1))
                                : std::string(kept) + "...";
  }
  if (space == std::string_view::npos || space <= indent + 4) return std::string(line);
  const std::string_view head = line.substr(0, line.find_last_not_of(' ', space) + 1);
  return std::string(head) + '\n' + FitLine("    " + std::string(line.substr(space + 1)));
}

}  // namespace

std::string FitToWidth(const std::string& text) {
  std::string fitted;
  for (const absl::string_view line : absl::StrSplit(text, '\n'))
    fitted += FitLine({line.data(), line.size()}) + '\n';
  fitted.pop_back();
  return fitted;
}

}  // namespace vramtrace
