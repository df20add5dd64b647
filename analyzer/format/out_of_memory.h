// An out-of-memory in words, and as JSON.
#pragma once

#include <string>

#include "analysis/out_of_memory.h"
#include "format/json.h"
#include "format/terminal.h"

namespace vramtrace {

std::string FormatCause(const OutOfMemory& verdict);

// With at most `line_limit` of the lines that held the memory.
std::string FormatOutOfMemory(const OutOfMemory& verdict, size_t line_limit, Style style);

json::Json OutOfMemoryJson(const OutOfMemory& verdict);

}  // namespace vramtrace
