#include "hooks/metal/entries_linux.h"

#include "base/system.h"
#include "hooks/metal/entries.h"
#include "loader/real_function.h"

namespace vramtrace::shim::metal {
namespace {

constexpr const char* kDefaultDevice = "MTLCreateSystemDefaultDevice";
constexpr const char* kAllDevices = "MTLCopyAllDevices";
constexpr const char* kObservedDevices = "MTLCopyAllDevicesWithObserver";
constexpr const char* kDisplayDevice = "CGDirectDisplayCopyCurrentMetalDevice";

// A program with a weak reference finds the export even if there is no Metal, and then gets no
// device.
template <auto kHook, typename... Arguments>
[[gnu::always_inline]] inline objc::Object Intercept(const char* symbol, Arguments... arguments) {
  const void* caller = __builtin_return_address(0);
  void* real = RealFunction(symbol, caller);
  return real == nullptr ? nullptr : kHook({real, caller}, arguments...);
}

}  // namespace

Wrap* WrapperFor(const char* symbol) {
  if (SameText(symbol, kDefaultDevice)) return Thunks<CreateSystemDefaultDevice>::For;
  if (SameText(symbol, kAllDevices)) return Thunks<CopyAllDevices>::For;
  if (SameText(symbol, kObservedDevices)) return Thunks<CopyAllDevicesWithObserver>::For;
  return SameText(symbol, kDisplayDevice) ? Thunks<CopyDisplayDevice>::For : nullptr;
}

VRAMTRACE_EXPORT objc::Object MTLCreateSystemDefaultDevice() {
  return Intercept<CreateSystemDefaultDevice>(kDefaultDevice);
}

VRAMTRACE_EXPORT objc::Object MTLCopyAllDevices() { return Intercept<CopyAllDevices>(kAllDevices); }

VRAMTRACE_EXPORT objc::Object MTLCopyAllDevicesWithObserver(objc::Object* observer, void* handler) {
  return Intercept<CopyAllDevicesWithObserver>(kObservedDevices, observer, handler);
}

VRAMTRACE_EXPORT objc::Object CGDirectDisplayCopyCurrentMetalDevice(uint32_t display) {
  return Intercept<CopyDisplayDevice>(kDisplayDevice, display);
}

}  // namespace vramtrace::shim::metal
