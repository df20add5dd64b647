// The hooks of the four C functions that give a program its Metal devices. entries_darwin.cc
// interposes them, and entries_linux.cc exports them.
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

// Devices that are plugged in later reach the program through the handler, so that is wrapped too.
inline objc::Object CopyAllDevicesWithObserver(Original original, objc::Object* observer,
                                               void* handler) {
  objc::WrappedBlock wrapped(handler, WatchDevice);
  auto* devices = original.Call<objc::Object>(observer, wrapped.get());
  WatchDevices(devices);
  return devices;
}

}  // namespace vramtrace::shim::metal
