// One interface to the vendors' management libraries: NVML, ROCm SMI and AMD SMI. They report on
// each GPU and its processes without creating a context on it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "system/gpu.h"

namespace vramtrace {

// A device's id is as in DeviceIdentity.
class Monitor {
 public:
  // Tries `folder`, where the traced process found its driver, and then the system's folders. Null
  // if there is no such library, or it cannot start.
  static std::unique_ptr<Monitor> OpenNvml(const Path& folder);
  static std::unique_ptr<Monitor> OpenAmd(const Path& folder);

  virtual ~Monitor() = default;

  // Fills in the figures that the library has, and sets `sample.reach` to say which those are.
  // `pid` is 0 if it is not known.
  virtual void Read(const std::string& device_id, int32_t pid, DeviceSample& sample) = 0;

  // The id of every device that the library knows.
  virtual std::vector<std::string> Ids() = 0;

  // The caller fills in the device's kind and index. Empty if the library does not know the device.
  virtual std::optional<Gpu> Describe(const std::string& device_id) = 0;
};

}  // namespace vramtrace
