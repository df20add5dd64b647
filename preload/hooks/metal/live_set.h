// The Metal objects whose allocation has been published and whose free has not. A hook on dealloc
// also sees objects that were never counted, and sees one object once for each class that it has.
#pragma once

#include <cstdint>
#include <optional>

#include "hooks/metal/objc_runtime.h"
#include "protocol/records.h"

namespace vramtrace::shim::metal {

struct LiveObject {
  objc::Object object;
  objc::Object device;  // Which outlives it.
  int16_t device_index;
  protocol::Api api;
  bool in_automatic_heap;
};

// Each takes the SlowLock. Remembering fails only if the process is out of address space.
bool Remember(const LiveObject& live);
std::optional<LiveObject> Recall(objc::Object object);
std::optional<LiveObject> Forget(objc::Object object);

}  // namespace vramtrace::shim::metal
