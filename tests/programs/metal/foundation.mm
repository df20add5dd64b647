// Just enough of Foundation, and Metal's descriptors.
#include <objc/runtime.h>

#include <atomic>

#include "metal.h"

namespace {

std::atomic<int64_t> g_live_objects = 0;

}  // namespace

int64_t StandInLiveObjects() { return g_live_objects; }

@implementation NSObject

+ (id)new {
  ++g_live_objects;
  return class_createInstance(self, 0);
}

+ (Class)class {
  return self;
}

- (id)retain {
  ++std::atomic_ref(_extraReferences);
  return self;
}

- (void)release {
  if (std::atomic_ref(_extraReferences)-- == 0) [self dealloc];
}

- (NSUInteger)retainCount {
  return std::atomic_ref(_extraReferences) + 1;
}

- (void)dealloc {
  --g_live_objects;
  object_dispose(self);
}

- (BOOL)respondsToSelector:(SEL)selector {
  return class_respondsToSelector(object_getClass(self), selector);
}

- (id)forwardingTargetForSelector:(SEL)selector {
  return nil;
}

@end

@implementation NSArray

- (NSUInteger)count {
  return _count;
}

- (id)objectAtIndex:(NSUInteger)index {
  return _objects[index];
}

- (void)dealloc {
  for (NSUInteger i = 0; i < _count; ++i) [_objects[i] release];
  delete[] _objects;
  [super dealloc];
}

@end

@implementation MTLTextureDescriptor

@synthesize width = _width, height = _height, depth = _depth, arrayLength = _arrayLength,
            storageMode = _storageMode;

+ (id)new {
  MTLTextureDescriptor* descriptor = [super new];
  descriptor.width = descriptor.height = descriptor.depth = descriptor.arrayLength = 1;
  return descriptor;
}

@end

@implementation MTLHeapDescriptor

@synthesize size = _size, type = _type;

@end
