// Numbers Metal's devices, and samples their own count of what the process holds.
#pragma once

#include <cstdint>

#include "hooks/metal/objc_runtime.h"

namespace vramtrace::shim::metal {

// The device's index. Devices are numbered in the order in which they are first passed here. A
// debugging layer's wrapper gets the index of the device inside it.
int16_t IndexOf(objc::Object device);

// The scope of a call that changes what a device holds, including the recording of its event. It
// detects overlapping calls, during which the device's count would not match the events.
class DeviceChange {
 public:
  DeviceChange();
  ~DeviceChange();
  DeviceChange(const DeviceChange&) = delete;
  DeviceChange& operator=(const DeviceChange&) = delete;

  // Records the device's own count. Call it after the event. It does nothing if another thread's
  // change overlaps this one, or if `new_bytes` is small and the last sample is recent.
  void Sample(objc::Object device, int16_t index, uint64_t new_bytes) const;

 private:
  uint64_t found_;
};

}  // namespace vramtrace::shim::metal
