#include <atomic>

#include "driver.h"

@implementation GpuHeap

- (id)device {
  return _memory->_parent;
}

- (NSUInteger)size {
  return _capacity;
}

- (NSUInteger)usedSize {
  return std::atomic_ref(_used);
}

- (NSUInteger)type {
  return _type;
}

- (id)newPart:(Class)type bytes:(NSUInteger)bytes {
  if (_type != MTLHeapTypeAutomatic) return nil;
  return [self newResource:type bytes:RoundUp(bytes, kHeapAlignment)];
}

// The parts of a placement heap may overlap, so it keeps no count.
- (id)newPart:(Class)type bytes:(NSUInteger)bytes offset:(NSUInteger)offset {
  if (_type != MTLHeapTypePlacement || offset + bytes > _capacity) return nil;
  return [type newOver:self bytes:RoundUp(bytes, kHeapAlignment)];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(NSUInteger)options {
  return [self newPart:[GpuBuffer class] bytes:length];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(NSUInteger)options
                              offset:(NSUInteger)offset {
  return [self newPart:[GpuBuffer class] bytes:length offset:offset];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  return [[self newPart:[GpuTexture class]
                  bytes:BytesOfTexture(descriptor)] describedBy:descriptor];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset {
  return [[self newPart:[GpuTexture class] bytes:BytesOfTexture(descriptor)
                 offset:offset] describedBy:descriptor];
}

- (id<MTLResource>)newAccelerationStructureWithSize:(NSUInteger)size {
  return [self newPart:[GpuOtherResource class] bytes:size];
}

- (id<MTLResource>)newAccelerationStructureWithSize:(NSUInteger)size offset:(NSUInteger)offset {
  return [self newPart:[GpuOtherResource class] bytes:size offset:offset];
}

- (id<MTLResource>)newAccelerationStructureWithDescriptor:(id)descriptor {
  return [self newAccelerationStructureWithSize:[descriptor size]];
}

- (id<MTLResource>)newAccelerationStructureWithDescriptor:(id)descriptor offset:(NSUInteger)offset {
  return [self newAccelerationStructureWithSize:[descriptor size] offset:offset];
}

- (void)dealloc {
  [_memory release];
  [super dealloc];
}

@end
