// An out-of-memory in words, and as JSON.
#pragma once

#include <string>

#include "analysis/out_of_memory.h"
#include "format/json.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatCause(const OutOfMemory& verdict);
// What else is known of why, and what to change: one sentence each.
std::vector<std::string> FormatFindings(const OutOfMemory& verdict);

// For one that the program recovered from: its attempts, and no alarm.
std::string FormatRecovery(const OutOfMemory& verdict, Style style);

// With at most `line_limit` of the lines that held the memory. With 0, it has none if it has
// the categories.
std::string FormatOutOfMemory(const OutOfMemory& verdict, size_t line_limit, Style style);

json::Json OutOfMemoryJson(const OutOfMemory& verdict);

}  // namespace vramtrace
