// Parses the names of devices, such as "cuda:1", that users give on the command line and through
// vramtrace.h.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "protocol/records.h"

namespace vramtrace::protocol {

// Indexed by DeviceKind.
inline constexpr std::array<std::string_view, 6> kDeviceKindNames = {"cpu",   "cuda",   "hip",
                                                                     "metal", "pinned", "managed"};

// Only GPUs have an index. The kinds cpu, pinned and managed are one device each.
constexpr bool IsGpu(DeviceKind kind) {
  return kind == DeviceKind::kCuda || kind == DeviceKind::kHip || kind == DeviceKind::kMetal;
}

struct NamedDevice {
  DeviceKind kind = DeviceKind::kCuda;
  int16_t index = 0;
};

// Reads "cuda:1" in any case, "cuda1" as in a log's name, and "cuda" or "0" for "cuda:0".
inline std::optional<NamedDevice> ParseDevice(std::string_view text) {
  const auto consume = [&text](std::string_view prefix) {
    const bool there = text.size() >= prefix.size() &&
                       std::equal(prefix.begin(), prefix.end(), text.begin(), [](char a, char b) {
                         return a == b || (a >= 'a' && a - 'a' + 'A' == b);
                       });
    if (there) text.remove_prefix(prefix.size());
    return there;
  };
  NamedDevice device;
  const auto* const name = std::find_if(kDeviceKindNames.begin(), kDeviceKindNames.end(), consume);
  if (name != kDeviceKindNames.end()) {
    device.kind = static_cast<DeviceKind>(name - kDeviceKindNames.begin());
    if (text.empty()) return device;
    consume(":");
  }
  constexpr size_t kMaxDigits = 4;
  if (!IsGpu(device.kind) || text.empty() || text.size() > kMaxDigits) return std::nullopt;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return std::nullopt;
    device.index = static_cast<int16_t>(device.index * 10 + (digit - '0'));
  }
  return device;
}

}  // namespace vramtrace::protocol
