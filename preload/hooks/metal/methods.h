// Hooks the methods of Metal's classes. The classes are private and differ from one driver to the
// next, so each is hooked when its first instance is handed out. The program gets the real objects,
// and no proxies.
#pragma once

#include "hooks/metal/objc_runtime.h"

namespace vramtrace::shim::metal {

// These hook the class of one device, or of each in an NSArray. Both accept nil, and keep errno.
void WatchDevice(objc::Object device);
void WatchDevices(objc::Object array);

}  // namespace vramtrace::shim::metal
