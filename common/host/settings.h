// The environment variables through which the launcher, or the user, sets up the shim, and how
// their values are read.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace vramtrace::protocol {

inline constexpr const char* kVariablePrefix = "VRAMTRACE_";

inline constexpr const char* kOutVariable = "VRAMTRACE_OUT";
inline constexpr const char* kNativeVariable = "VRAMTRACE_NATIVE";
inline constexpr const char* kOpsVariable = "VRAMTRACE_OPS";
inline constexpr const char* kMineVariable = "VRAMTRACE_MINE";
inline constexpr const char* kNotMineVariable = "VRAMTRACE_NOT_MINE";
inline constexpr const char* kRingDirVariable = "VRAMTRACE_RING_DIR";
inline constexpr const char* kRingSizeVariable = "VRAMTRACE_RING_SIZE";
inline constexpr const char* kMaxBacklogVariable = "VRAMTRACE_MAX_BACKLOG";
inline constexpr const char* kMaxSizeVariable = "VRAMTRACE_MAX_SIZE";
inline constexpr const char* kDebugDirVariable = "VRAMTRACE_DEBUG_DIR";
inline constexpr const char* kJobVariable = "VRAMTRACE_JOB";
inline constexpr const char* kNoLogVariable = "VRAMTRACE_NO_LOG";
inline constexpr const char* kCheckStacksVariable = "VRAMTRACE_CHECK_STACKS";
inline constexpr const char* kNoKeepersVariable = "VRAMTRACE_NO_KEEPERS";
inline constexpr const char* kKeeperTimeVariable = "VRAMTRACE_KEEPER_TIME";
inline constexpr const char* kNoRangesVariable = "VRAMTRACE_NO_RANGES";
inline constexpr const char* kKeepCommandVariable = "VRAMTRACE_KEEP_COMMAND";

// Set by vramtrace itself, for the processes that the program starts.
inline constexpr const char* kRunVariable = "VRAMTRACE_RUN";
inline constexpr const char* kLaunchedVariable = "VRAMTRACE_LAUNCHED";  // The launcher's host.
inline constexpr const char* kLauncherVariable = "VRAMTRACE_LAUNCHER";  // The launcher's pid.
inline constexpr const char* kJobIdentityVariable = "VRAMTRACE_SEAT";

inline constexpr const char* kDefaultOut = "vramtrace-runs";
inline constexpr uint64_t kDefaultRingBytes = uint64_t{4} << 20;
inline constexpr uint64_t kDefaultMaxBacklog = uint64_t{4} << 30;
inline constexpr uint64_t kDefaultMaxSize = uint64_t{16} << 30;
inline constexpr uint64_t kSmallestMaxSize = uint64_t{4} << 20;

// The variable's value, or null if it is unset or empty.
inline const char* Setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

inline bool IsSwitchedOn(const char* variable) {
  const char* value = Setting(variable);
  return value != nullptr && std::strcmp(value, "0") != 0;
}

// Reads "65536", "64K", "1.5 GiB" or "8 gb", in any locale; all units are binary. Returns 0 for
// anything else.
inline uint64_t ParseSize(const char* text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto skip_spaces = [&text] { text += std::strspn(text, " \t\r\n"); };
  skip_spaces();
  double value = 0;
  for (; is_digit(*text); ++text) value = value * 10 + (*text - '0');
  if (*text == '.') {
    double scale = 1;
    for (++text; is_digit(*text); ++text) value += (*text - '0') / (scale *= 10);
  }
  skip_spaces();
  constexpr const char* kUnits = "kmgt";
  constexpr char kLowerCase = 0x20;
  if (const char* unit = std::strchr(kUnits, *text | kLowerCase)) {
    value *= static_cast<double>(uint64_t{1} << (10 * (unit - kUnits + 1)));
    if ((*++text | kLowerCase) == 'i') ++text;
  }
  if ((*text | kLowerCase) == 'b') ++text;
  skip_spaces();
  return *text == '\0' && value < 0x1p62 ? static_cast<uint64_t>(value) : 0;
}

// Reads "5", "5s" or "5 s": whole seconds, up to an hour. Returns 0 for anything else.
inline uint64_t ParseSeconds(const char* text) {
  constexpr uint64_t kHour = 3600;
  char* end = nullptr;
  const uint64_t seconds = std::strtoull(text, &end, 10);
  end += std::strspn(end, " ");
  if (*end == 's' || *end == 'S') ++end;
  return end[std::strspn(end, " \t\r\n")] == '\0' && seconds <= kHour ? seconds : 0;
}

}  // namespace vramtrace::protocol
