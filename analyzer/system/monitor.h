// A vendor's management library, found at run time. It needs no context on any device.
#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "system/gpu.h"

namespace vramtrace {

class Monitor {
 public:
  // Tries `folder`, where the traced process found its driver, and then the system's folders. Null
  // if there is no such library, or it cannot start.
  static std::unique_ptr<Monitor> OpenNvml(const Path& folder);
  static std::unique_ptr<Monitor> OpenRocmSmi(const Path& folder);

  virtual ~Monitor() = default;

  // Fills in the reach and the figures that it can. `pid` is 0 if it is not known.
  virtual void Read(const std::string& device_id, int32_t pid, DeviceSample& sample) = 0;

  virtual std::vector<std::string> Ids() = 0;

  // Without a kind or an index. Empty if the library does not know the device.
  virtual std::optional<Gpu> Describe(const std::string& device_id) = 0;
};

using VendorText = std::array<char, 256>;

// It is never unloaded, since it may have started threads.
class VendorLibrary {
 public:
  static constexpr int kMissing = -1;

  VendorLibrary(const Path& folder, std::initializer_list<const char*> names);

  // The function's status, or kMissing.
  template <typename... Arguments>
  int Call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(Find(name));
    return function != nullptr ? function(arguments...) : kMissing;
  }

 private:
  void* Find(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace vramtrace
