// A vendor's management library, found at run time. It needs no context on any device.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>

#include "base/file.h"
#include "trace/records.h"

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
};

// It is never unloaded, since it may have started threads.
class VendorLibrary {
 public:
  VendorLibrary(const Path& folder, std::initializer_list<const char*> names);

  // The function's status, or -1 if it is not there.
  template <typename... Arguments>
  int Call(const char* name, Arguments... arguments) const {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(Find(name));
    return function != nullptr ? function(arguments...) : -1;
  }

 private:
  void* Find(const char* name) const;

  void* handle_ = nullptr;
};

}  // namespace vramtrace
