// Sizes, counts and times, as people read and type them.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace vramtrace {

std::string FormatBytes(uint64_t bytes);                                // "512 B", "1.50 GiB"
std::string FormatChange(int64_t bytes);                                // "+1.0 MiB", "0 B"
std::string FormatCount(uint64_t count);                                // "1,234"
std::string FormatCount(uint64_t count, std::string_view noun);         // "1 free", "2 frees"
std::string FormatDuration(uint64_t microseconds);                      // "12 ms", "3.5 s", "2.0 h"
std::string FormatRanges(const std::set<int32_t>& numbers);             // "0-2, 7"
std::string FormatChoices(const std::vector<std::string_view>& names);  // "a, b or c"

// "  3 more lines; --all shows them", or nothing.
std::string FormatLeftOut(uint64_t count, std::string_view noun);

// strftime's `format`, in local time.
std::string FormatTime(int64_t unix_us, const char* format);

// "14:05:09.120", in local time.
std::string FormatTimeOfDay(uint64_t unix_us);

// Names and source text come from outside, and must not steer the terminal or break a line.
std::string Printable(std::string_view text);

// A size as people type it, such as "2 GiB". It may be 0.
std::optional<uint64_t> ParseBytes(std::string text);

}  // namespace vramtrace
