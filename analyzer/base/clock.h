// Wall-clock time as Unix microseconds, the unit that traces and process pages use.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>

namespace vramtrace {

// The time now.
inline int64_t UnixMicroseconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

// Converts a file's time. That can be set to anything, so it is clamped to what fits.
inline int64_t ToUnixMicroseconds(timespec time) {
  constexpr int64_t kMaxSeconds = INT64_MAX / 1'000'000 - 1;
  return std::clamp<int64_t>(time.tv_sec, 0, kMaxSeconds) * 1'000'000 + time.tv_nsec / 1000;
}

}  // namespace vramtrace
