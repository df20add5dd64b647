// The layers that Metal's validation and capture tools put around its objects.
#include <objc/message.h>
#include <objc/runtime.h>

#include <cstdlib>
#include <string_view>

#include "driver.h"

// It passes on whatever it has no method for.
@interface Wrapper : NSObject {
 @public
  id _inner;
}
+ (id)newAround:(id)inner;
@end

@implementation Wrapper

+ (id)newAround:(id)inner {
  if (inner == nil) return nil;
  Wrapper* wrapper = [self new];
  wrapper->_inner = inner;
  return wrapper;
}

- (BOOL)respondsToSelector:(SEL)selector {
  return [super respondsToSelector:selector] || [_inner respondsToSelector:selector];
}

- (void)dealloc {
  [_inner release];
  [super dealloc];
}

@end

// The rest have real methods, added at run time, which wrap what they return.
@interface DebugResource : Wrapper
@end
@interface DebugHeap : Wrapper
@end
@interface DebugDevice : Wrapper
@end

@implementation DebugResource
@end
@implementation DebugHeap
@end
@implementation DebugDevice
@end

@interface CaptureDevice : Wrapper
@end

@implementation CaptureDevice

- (id)newBufferWithLength:(NSUInteger)length options:(NSUInteger)options {
  return [_inner newBufferWithLength:length options:options];
}

- (id)forwardingTargetForSelector:(SEL)selector {
  return std::getenv("MTL_CAPTURE_ENABLED") == std::string_view("1") ? _inner : nil;
}

@end

namespace {

// Every method here takes at most four words, and returns at most one.
id PassOn(Wrapper* self, SEL selector, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
  using Function = id(id, SEL, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
  auto* function = reinterpret_cast<Function*>(objc_msg_lookup(self->_inner, selector));
  return function(self->_inner, selector, a, b, c, d);
}

id PassOnAndWrap(Wrapper* self, SEL selector, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) {
  id result = PassOn(self, selector, a, b, c, d);
  const std::string_view name = sel_getName(selector);
  if (!name.starts_with("new")) return result;
  if (name.starts_with("newHeap")) return [DebugHeap newAround:result];
  return [DebugResource newAround:result];
}

void AddWrappingMethods(Class wrapper, Class wrapped) {
  Method* methods = class_copyMethodList(wrapped, nullptr);
  for (Method* method = methods; *method != nullptr; ++method) {
    SEL selector = method_getName(*method);
    if (sel_isEqual(selector, @selector(dealloc))) continue;
    class_addMethod(wrapper, selector, reinterpret_cast<IMP>(PassOnAndWrap),
                    method_getTypeEncoding(*method));
  }
  std::free(methods);
}

}  // namespace

id WrapDevice(id device) {
  __objc_msg_forward2 = [](id, SEL) { return reinterpret_cast<IMP>(PassOn); };
  if (std::getenv("MTL_CAPTURE_ENABLED") != nullptr) return [CaptureDevice newAround:device];
  if (std::getenv("MTL_DEBUG_LAYER") == nullptr) return device;
  AddWrappingMethods([DebugDevice class], class_getSuperclass(object_getClass(device)));
  AddWrappingMethods([DebugHeap class], [GpuHeap class]);
  AddWrappingMethods([DebugResource class], [GpuResource class]);
  AddWrappingMethods([DebugResource class], [GpuBuffer class]);
  return [DebugDevice newAround:device];
}
