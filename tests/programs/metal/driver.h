// The stand-in's private classes.
#pragma once

#include "metal.h"

// Allocations are whole pages, and a heap's parts are aligned more finely.
inline constexpr NSUInteger kPageBytes = 16 << 10;
inline constexpr NSUInteger kHeapAlignment = 256;

inline NSUInteger RoundUp(NSUInteger bytes, NSUInteger unit) {
  return (bytes + unit - 1) / unit * unit;
}

// Every pixel takes four bytes.
inline NSUInteger BytesOfTexture(MTLTextureDescriptor* descriptor) {
  return 4 * descriptor.width * descriptor.height * descriptor.depth * descriptor.arrayLength;
}

// A device or a heap.
@interface GpuStore : NSObject {
 @public
  NSUInteger _capacity;
  NSUInteger _used;
}
// Nil if `bytes` do not fit.
- (id)newResource:(Class)type bytes:(NSUInteger)bytes;
- (void)giveBack:(NSUInteger)bytes;
@end

// Its subclasses for textures and the rest inherit dealloc. That for buffers chains to it.
@interface GpuResource : NSObject <MTLResource> {
 @public
  id _parent;  // Retained: a store, or the buffer under a view.
  NSUInteger _allocatedSize;
  NSUInteger _charged;  // What the store gets back.
  NSUInteger _storageMode;
}
// A view of `parent`, which reports a size of `bytes` but takes no memory.
+ (id)newOver:(id)parent bytes:(NSUInteger)bytes;
@end

@interface GpuBuffer : GpuResource <MTLBuffer> {
 @public
  MTLDeallocator _deallocator;
  void* _contents;
}
@end

@interface GpuTexture : GpuResource <MTLTexture> {
  NSUInteger _width, _height, _depth, _arrayLength;
}
@property(nonatomic, readonly) NSUInteger width, height, depth, arrayLength;
- (id)describedBy:(MTLTextureDescriptor*)descriptor;
@end

@interface GpuOtherResource : GpuResource
@end

@interface GpuHeap : GpuStore <MTLHeap> {
 @public
  GpuResource* _memory;
  NSUInteger _type;
}
@end

// Takes over the reference to the device, and wraps it if the environment says so.
id WrapDevice(id device);
