#include "hooks/metal/entries.h"
#include "loader/interpose.h"

using vramtrace::shim::objc::Object;

// These are declared here because Apple's headers are Objective-C.
extern "C" {
Object MTLCreateSystemDefaultDevice();
Object MTLCopyAllDevices();
Object MTLCopyAllDevicesWithObserver(Object* observer, void* handler);
Object CGDirectDisplayCopyCurrentMetalDevice(uint32_t display);
}

namespace vramtrace::shim::metal {
namespace {

template <auto kHook, auto kReal, typename... Arguments>
Object Replacement(Arguments... arguments) {
  return kHook({reinterpret_cast<void*>(kReal), __builtin_return_address(0)}, arguments...);
}

VRAMTRACE_INTERPOSE((Replacement<CreateSystemDefaultDevice, MTLCreateSystemDefaultDevice>),
                    MTLCreateSystemDefaultDevice);
VRAMTRACE_INTERPOSE((Replacement<CopyAllDevices, MTLCopyAllDevices>), MTLCopyAllDevices);
VRAMTRACE_INTERPOSE((Replacement<CopyAllDevicesWithObserver, MTLCopyAllDevicesWithObserver>),
                    MTLCopyAllDevicesWithObserver);
VRAMTRACE_INTERPOSE((Replacement<CopyDisplayDevice, CGDirectDisplayCopyCurrentMetalDevice>),
                    CGDirectDisplayCopyCurrentMetalDevice);

}  // namespace
}  // namespace vramtrace::shim::metal
