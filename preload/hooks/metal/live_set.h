// The set of Metal objects whose allocation has been recorded and whose free has not. It makes each
// free count once: the hook of dealloc also sees objects that were never recorded, and sees one
// object again for each hooked superclass.
#pragma once

#include <cstdint>
#include <optional>

#include "hooks/metal/objc_runtime.h"
#include "protocol/records.h"

namespace vramtrace::shim::metal {

struct LiveObject {
  objc::Object object;
  objc::Object device;  // Not retained, since a device outlives its resources.
  int16_t device_index;
  protocol::Api api;
  bool in_automatic_heap;
};

// Each takes the SlowLock. Remembering fails only if the process is out of address space.
bool Remember(const LiveObject& live);
std::optional<LiveObject> Recall(objc::Object object);
std::optional<LiveObject> Forget(objc::Object object);

}  // namespace vramtrace::shim::metal
