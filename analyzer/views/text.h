// How figures and places are written for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "replay/ledger.h"

namespace vramtrace {

std::string FormatBytes(uint64_t bytes);                         // "512 B", "1.50 GiB"
std::string FormatCount(uint64_t count);                         // "1,234"
std::string FormatCount(uint64_t count, std::string_view noun);  // "1 free", "2 frees"
std::string FormatDuration(uint64_t microseconds);               // "12 ms", "3.5 s", "2.0 h"

// "  3 more lines; --all shows them", or nothing.
std::string FormatLeftOut(uint64_t count, std::string_view noun);

// strftime's `format`, in local time.
std::string FormatTime(int64_t unix_us, const char* format);

// Names and source text come from outside, and must not steer the terminal or break a line.
std::string Printable(std::string_view text);

// The file as seen from the process's directory if it is under it, or else "module+0x1a2b".
std::string FileOrAddress(const Site& site, const ProcessInfo& process);

// "train.py:12", or for a site without a line "main (app+0x1a2b)".
std::string FormatPlace(const Site& site, const ProcessInfo& process);

std::string_view LayerName(Layer layer);

// What handed a block out: "PyTorch", "workspace", a function or a pool.
std::string_view SourceName(Role role, NameId name, const Sites& sites);

// "float32", or empty for a dtype that is unknown.
std::string_view DtypeName(int32_t dtype);

// "float32[8, 64]". Empty for null.
std::string FormatShape(const Shape* shape);

// Those that have only a heading, in the first row.
void DropEmptyColumns(std::vector<std::vector<std::string>>& rows);

// Columns are aligned: the first `numeric` to the right, the others to the left.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t numeric);

}  // namespace vramtrace
