// Turns what Metal's methods did into events.
#pragma once

#include "hooks/metal/devices.h"
#include "hooks/metal/live_set.h"
#include "hooks/metal/objc_runtime.h"
#include "hooks/metal/selectors.h"

namespace vramtrace::shim::metal {

// One finished call of a method that creates a resource.
struct Creation {
  const Creator& creator;
  objc::Object receiver;
  Arguments arguments;
  objc::Object result;  // Nil if it failed.
  const void* caller;
};

void RecordCreation(const Creation& creation, const DeviceChange& change);

void RecordFree(const LiveObject& live, const void* caller);

}  // namespace vramtrace::shim::metal
