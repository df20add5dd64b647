#include "format/moment.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "format/text.h"

namespace vramtrace {
namespace {

constexpr const char* kDigits = "0123456789.";
// In the order of Moment::Kind.
constexpr std::array<std::string_view, 3> kMomentNames = {"end", "peak", "oom"};

// Empty unless `number` is plain digits, perhaps with a point, and below `limit`.
std::optional<uint64_t> Microseconds(const std::string& number, double unit_seconds, double limit) {
  double value = 0;
  if (number.find_first_not_of(kDigits) != std::string::npos || !absl::SimpleAtod(number, &value) ||
      value >= limit) {
    return std::nullopt;
  }
  return static_cast<uint64_t>(std::llround(value * unit_seconds * 1e6));
}

std::optional<uint64_t> ParseDuration(const std::string& text) {
  const std::map<std::string, double> units = {{"", 1},   {"s", 1},    {"ms", 0.001},
                                               {"m", 60}, {"min", 60}, {"h", 3600}};
  const size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const auto unit = units.find(std::string(absl::StripAsciiWhitespace(text.substr(digits))));
  if (unit == units.end()) return std::nullopt;
  return Microseconds(text.substr(0, digits), unit->second, 1e9);
}

std::optional<uint64_t> ParseTimeOfDay(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (parts.size() != 3) return std::nullopt;
  const std::optional<uint64_t> hours = Microseconds(parts[0], 3600, 24);
  const std::optional<uint64_t> minutes = Microseconds(parts[1], 60, 60);
  const std::optional<uint64_t> seconds = Microseconds(parts[2], 1, 60);
  if (!hours || !minutes || !seconds) return std::nullopt;
  return *hours + *minutes + *seconds;
}

// "epoch", or "epoch#3". "mark:" goes before a name that would read as something else.
MarkName ParseMarkName(std::string_view text) {
  constexpr std::string_view kPrefix = "mark:";
  if (text.starts_with(kPrefix)) text.remove_prefix(kPrefix.size());
  const size_t sign = text.rfind('#');
  uint64_t occurrence = 0;
  if (sign != std::string_view::npos &&
      absl::SimpleAtoi(std::string(text.substr(sign + 1)), &occurrence) && occurrence > 0) {
    return {std::string(text.substr(0, sign)), occurrence};
  }
  return {std::string(text)};
}

}  // namespace

Moment ParseMoment(const std::string& text) {
  const std::string plain = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  for (size_t kind = 0; kind < kMomentNames.size(); ++kind) {
    if (kMomentNames[kind] == plain) return {static_cast<Moment::Kind>(kind)};
  }
  if (const std::optional<uint64_t> time = ParseDuration(plain))
    return {Moment::kAfter, *time, plain};
  if (const std::optional<uint64_t> time = ParseTimeOfDay(plain))
    return {Moment::kClock, *time, plain};
  if (plain.empty()) throw Error("--at is empty, but must be {}", kMomentForms);
  return {Moment::kEnd, 0, text, ParseMarkName(text)};
}

std::string MomentName(const Moment& moment) {
  if (moment.kind == Moment::kReservedPeak) return "peak of reserved memory";
  return moment.typed.empty() ? std::string(kMomentNames.at(moment.kind)) : moment.typed;
}

std::string FormatMoment(const Moment& moment) {
  if (moment.mark) return fmt::format("at '{}'", Printable(moment.typed));
  if (moment.kind == Moment::kOutOfMemory) return "when it ran out";
  if (moment.kind == Moment::kAfter) return "after " + moment.typed;
  return (moment.kind == Moment::kClock ? "at " : "at the ") + MomentName(moment);
}

}  // namespace vramtrace
