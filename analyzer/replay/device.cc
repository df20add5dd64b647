#include "replay/device.h"

#include <fmt/format.h>

#include <tuple>

namespace vramtrace {

std::string Device::Name() const {
  const auto& names = protocol::kDeviceKindNames;
  const auto number = static_cast<size_t>(kind);
  const std::string_view name = number < names.size() ? names[number] : "unknown";
  if (!is_gpu()) return std::string(name);
  return is_known() ? fmt::format("{}:{}", name, index) : fmt::format("{}:?", name);
}

std::optional<Device> Device::Parse(std::string_view name) {
  const std::optional<protocol::NamedDevice> device = protocol::ParseDevice(name);
  return device ? std::optional(Device{device->kind, device->index}) : std::nullopt;
}

bool Device::operator<(const Device& other) const {
  const auto order = [](const Device& device) {
    return std::tuple(device.kind == DeviceKind::kCpu, device.kind, device.index);
  };
  return order(*this) < order(other);
}

}  // namespace vramtrace
