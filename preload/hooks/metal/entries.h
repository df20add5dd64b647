// The four C functions that give a program its devices. Each platform has its own way to these
// hooks.
#pragma once

#include <cstdint>

#include "hooks/metal/methods.h"
#include "hooks/metal/objc_block.h"
#include "loader/thunk.h"

namespace vramtrace::shim::metal {

inline objc::Object CreateSystemDefaultDevice(Original original) {
  auto* device = original.Call<objc::Object>();
  WatchDevice(device);
  return device;
}

inline objc::Object CopyDisplayDevice(Original original, uint32_t display) {
  auto* device = original.Call<objc::Object>(display);
  WatchDevice(device);
  return device;
}

inline objc::Object CopyAllDevices(Original original) {
  auto* devices = original.Call<objc::Object>();
  WatchDevices(devices);
  return devices;
}

// The handler is given the devices that are plugged in later.
inline objc::Object CopyAllDevicesWithObserver(Original original, objc::Object* observer,
                                               void* handler) {
  objc::FrontedBlock fronted(handler, WatchDevice);
  auto* devices = original.Call<objc::Object>(observer, fronted.get());
  WatchDevices(devices);
  return devices;
}

}  // namespace vramtrace::shim::metal
