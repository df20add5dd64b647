// Numbers Metal's devices, and samples their own count of what the process holds.
#pragma once

#include <cstdint>

#include "hooks/metal/objc_runtime.h"

namespace vramtrace::shim::metal {

// Devices are numbered in the order in which they are first passed here. A debugging wrapper has
// the number of the device inside it.
int16_t IndexOf(objc::Object device);

// Spans a call that changes what a device holds, and its event.
class DeviceChange {
 public:
  DeviceChange();
  ~DeviceChange();
  DeviceChange(const DeviceChange&) = delete;
  DeviceChange& operator=(const DeviceChange&) = delete;

  // After the event. It is skipped if another thread's change overlaps this one, or if `new_bytes`
  // is small and the last sample is recent.
  void Sample(objc::Object device, int16_t index, uint64_t new_bytes) const;

 private:
  uint64_t found_;
};

}  // namespace vramtrace::shim::metal
