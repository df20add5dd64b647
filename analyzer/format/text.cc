#include "format/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <ctime>

#include "host/printable.h"
#include "host/settings.h"

namespace vramtrace {

std::string FormatBytes(uint64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit < 2 ? 1 : 2, kUnits[unit]);
}

std::string FormatChange(int64_t bytes) {
  const auto size = static_cast<uint64_t>(bytes);
  if (bytes == 0) return "0 B";
  return bytes > 0 ? '+' + FormatBytes(size) : '-' + FormatBytes(0 - size);
}

std::string FormatCount(uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", FormatCount(count / 1000), count % 1000);
}

std::string FormatCount(uint64_t count, std::string_view noun) {
  if (count != 1 && noun.ends_with("category"))
    return fmt::format("{} {}ies", FormatCount(count), noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : "s");
}

std::string FormatDuration(uint64_t microseconds) {
  const double seconds = static_cast<double>(microseconds) / 1e6;
  if (seconds < 1) return fmt::format("{} ms", microseconds / 1000);
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

std::string FormatRanges(const std::set<int32_t>& numbers) {
  std::vector<std::string> ranges;
  for (auto number = numbers.begin(); number != numbers.end();) {
    const int32_t first = *number;
    int32_t last = first;
    for (++number; number != numbers.end() && *number - 1 == last; ++number) ++last;
    ranges.push_back(std::to_string(first));
    if (last > first) ranges.back() += fmt::format("{}{}", last - first > 1 ? "-" : ", ", last);
  }
  return fmt::format("{}", fmt::join(ranges, ", "));
}

std::string FormatChoices(const std::vector<std::string_view>& names) {
  if (names.size() == 1) return std::string(names.front());
  return fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

std::string FormatLeftOut(uint64_t count, std::string_view noun) {
  if (count == 0) return {};
  return fmt::format("  {}; --all shows {}\n", FormatCount(count, fmt::format("more {}", noun)),
                     count == 1 ? "it" : "them");
}

std::string FormatTime(int64_t unix_us, const char* format) {
  const time_t seconds = unix_us / 1'000'000;
  tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &local)};
}

std::string FormatTimeOfDay(uint64_t unix_us) {
  return fmt::format("{}.{:03}", FormatTime(static_cast<int64_t>(unix_us), "%T"),
                     unix_us / 1000 % 1000);
}

std::string Printable(std::string_view text) {
  std::string result(text);
  result.resize(protocol::MakePrintable(result));
  return result;
}

std::optional<uint64_t> ParseBytes(std::string text) {
  if (const uint64_t bytes = protocol::ParseSize(text.c_str())) return bytes;
  // ParseSize gives 0 for nonsense too, so try the same text with a 1 in place of its zeros.
  const size_t zeros = text.find_first_not_of("0.");
  const bool is_zero =
      text.starts_with('0') && protocol::ParseSize(text.replace(0, zeros, "1").c_str()) != 0;
  return is_zero ? std::optional<uint64_t>(0) : std::nullopt;
}

}  // namespace vramtrace
