#include "replay/device.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <tuple>

namespace vramtrace {
namespace {

// In the order of DeviceKind.
constexpr std::array<std::string_view, 6> kKindNames = {"cpu",   "cuda",   "hip",
                                                        "metal", "pinned", "managed"};

}  // namespace

std::string Device::Name() const {
  const auto number = static_cast<size_t>(kind);
  const std::string_view name = number < kKindNames.size() ? kKindNames[number] : "unknown";
  if (!is_gpu()) return std::string(name);
  return is_known() ? fmt::format("{}:{}", name, index) : fmt::format("{}:?", name);
}

std::optional<Device> Device::Parse(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  std::string_view rest = lower;
  const auto consume = [&rest](std::string_view prefix) {
    const bool there = rest.starts_with(prefix);
    if (there) rest.remove_prefix(prefix.size());
    return there;
  };
  Device device{DeviceKind::kCuda, 0};
  for (size_t number = 0; number < kKindNames.size() && rest.size() == lower.size(); ++number) {
    if (consume(kKindNames[number])) device.kind = static_cast<DeviceKind>(number);
  }
  if (rest.empty() && !lower.empty()) return device;
  consume(":");
  const char* last = rest.data() + rest.size();
  const auto [end, error] = std::from_chars(rest.data(), last, device.index);
  if (error != std::errc() || end != last || !device.is_known() || !device.is_gpu()) {
    return std::nullopt;
  }
  return device;
}

bool Device::operator<(const Device& other) const {
  const auto order = [](const Device& device) {
    return std::tuple(device.kind == DeviceKind::kCpu, device.kind, device.index);
  };
  return order(*this) < order(other);
}

}  // namespace vramtrace
