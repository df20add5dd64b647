// Tables for a terminal.
#pragma once

#include <string>
#include <vector>

namespace vramtrace {

using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

// Removes the columns that are empty below the first row, which holds the headings.
void DropEmptyColumns(Rows& rows);

// The first `numeric` columns are aligned to the right, and the others to the left.
std::string FormatTable(const Rows& rows, size_t numeric);

}  // namespace vramtrace
