#include "format/table.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace vramtrace {
namespace {

// In UTF-8, a byte that begins with the bits 10 goes on with a character.
size_t CountCharacters(const std::string& text) {
  return static_cast<size_t>(
      std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; }));
}

}  // namespace

void DropEmptyColumns(Rows& rows) {
  for (size_t i = rows.front().size(); i-- > 0;) {
    const auto has_it = [i](const auto& row) { return !row.at(i).empty(); };
    if (std::any_of(rows.begin() + 1, rows.end(), has_it)) continue;
    for (auto& row : rows) row.erase(row.begin() + static_cast<ptrdiff_t>(i));
  }
}

std::string FormatTable(const Rows& rows, size_t numeric) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], CountCharacters(row[i]));
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - CountCharacters(row[i]), ' ');
      line += "  " + (i < numeric ? padding + row[i] : row[i] + padding);
    }
    absl::StripTrailingAsciiWhitespace(&line);
    table += line + '\n';
  }
  return table;
}

}  // namespace vramtrace
