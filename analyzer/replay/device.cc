#include "replay/device.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <charconv>
#include <tuple>

namespace vramtrace {

std::string Device::Name() const {
  if (!is_gpu()) return "cpu";
  const char* vendor = kind == DeviceKind::kHip ? "hip" : "cuda";
  return is_known() ? fmt::format("{}:{}", vendor, index) : fmt::format("{}:?", vendor);
}

std::optional<Device> Device::Parse(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  if (lower == "cpu") return Device{};
  std::string_view rest = lower;
  const auto consume = [&rest](std::string_view prefix) {
    const bool there = rest.starts_with(prefix);
    if (there) rest.remove_prefix(prefix.size());
    return there;
  };
  Device device{consume("hip") ? DeviceKind::kHip : DeviceKind::kCuda, 0};
  if (device.kind == DeviceKind::kCuda) consume("cuda");
  if (rest.empty() && !lower.empty()) return device;
  consume(":");
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), device.index);
  if (error != std::errc() || end != rest.end() || !device.is_known()) return std::nullopt;
  return device;
}

bool Device::operator<(const Device& other) const {
  return std::tuple(!is_gpu(), kind, index) < std::tuple(!other.is_gpu(), other.kind, other.index);
}

}  // namespace vramtrace
