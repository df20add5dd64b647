// Which device a block is on, and which devices matter most.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "host/device_name.h"
#include "trace/records.h"

namespace vramtrace {

struct Device {
  // Each device has an account, a log and a pass over the trace, so there must not be too many.
  static constexpr int16_t kMaxIndex = 255;
  static constexpr DeviceKind kUnknownKind{protocol::kDeviceKindNames.size()};

  // Pinned and managed memory each count as one device, whichever GPU they were taken through.
  static Device Of(const Event& event) {
    Device device{std::min(event.device_kind, kUnknownKind), event.device_index};
    if (device.index < 0 || device.index > kMaxIndex) device.index = protocol::kUnknownDevice;
    if (!device.is_gpu()) device.index = 0;
    return device;
  }

  // "cuda:0", "pinned", or "cuda:?" for a call that failed before there was a device.
  std::string Name() const;

  static std::optional<Device> Parse(std::string_view name);

  bool is_gpu() const { return protocol::IsGpu(kind); }
  bool holds_gpu_memory() const { return is_gpu() || kind == DeviceKind::kManaged; }
  bool is_known() const { return index >= 0; }
  // Wherever devices are ranked or one is chosen, these come before all others, whatever their
  // bytes.
  bool has_priority() const { return holds_gpu_memory() && is_known(); }

  bool operator==(const Device&) const = default;
  bool operator<(const Device& other) const;  // GPUs come first, and the CPU last.

  DeviceKind kind = DeviceKind::kCpu;
  int16_t index = 0;

  void Serialize(auto& archive) { archive(kind, index); }
};

}  // namespace vramtrace
