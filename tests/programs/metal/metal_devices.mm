// Gets its devices by the route that its argument names, and allocates on each.
#include <dlfcn.h>

#include <memory>
#include <string_view>

#include "report.h"

namespace {

void AllocateOnBoth(NSArray* devices) {
  Made([[devices objectAtIndex:1] newBufferWithLength:40'000 options:0], "metal:1");
  Made([[devices objectAtIndex:0] newBufferWithLength:20'000 options:0], "metal:0");
}

// The handler is a block on this function's stack, and owns a copy of the pointer.
id Observe(const std::shared_ptr<int>& counter) {
  const std::shared_ptr<int> calls(counter, counter.get());
  id observer = nil;
  AllocateOnBoth(MTLCopyAllDevicesWithObserver(&observer, ^(id<MTLDevice> device, id name) {
    *calls += name != nil ? 1 : 0;
    Made([device newBufferWithLength:60'000 options:0], "metal:2");
  }));
  return observer;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view route = argv[1];
  if (route == "default") Made([MTLCreateSystemDefaultDevice() newBufferWithLength:1 options:0]);
  if (route == "all") AllocateOnBoth(MTLCopyAllDevices());
  if (route == "display") {
    Must(CGDirectDisplayCopyCurrentMetalDevice(7) != nil ? 1 : 0);
    Made([CGDirectDisplayCopyCurrentMetalDevice(1) newBufferWithLength:1 options:0], "metal:0");
    Made([CGDirectDisplayCopyCurrentMetalDevice(0) newBufferWithLength:1 options:0], "metal:1");
  }
  if (route.starts_with("dlsym")) {
    void* scope = route == "dlsym" ? dlopen("libMetal.so", RTLD_NOW) : RTLD_DEFAULT;
    AllocateOnBoth(reinterpret_cast<NSArray* (*)()>(dlsym(scope, "MTLCopyAllDevices"))());
  }
  if (route == "observer") {
    const auto calls = std::make_shared<int>(0);
    id observer = Observe(calls);
    StandInPlugInDevice();
    Must(*calls == 1 && calls.use_count() == 2 ? 0 : 1);
    MTLRemoveDeviceObserver(observer);
    Must(calls.use_count() == 1 ? 0 : 1);
  }
  return 0;
}
