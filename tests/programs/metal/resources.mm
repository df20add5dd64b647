#include <Block.h>

#include <atomic>

#include "driver.h"

@implementation GpuStore

- (id)newResource:(Class)type bytes:(NSUInteger)bytes {
  if (bytes == 0 || bytes > _capacity) return nil;
  if (std::atomic_ref(_used).fetch_add(bytes) + bytes > _capacity) {
    [self giveBack:bytes];
    return nil;
  }
  GpuResource* resource = [type newOver:self bytes:bytes];
  resource->_charged = bytes;
  return resource;
}

- (void)giveBack:(NSUInteger)bytes {
  std::atomic_ref(_used) -= bytes;
}

@end

@implementation GpuResource

+ (id)newOver:(id)parent bytes:(NSUInteger)bytes {
  GpuResource* resource = [self new];
  resource->_parent = [parent retain];
  resource->_allocatedSize = bytes;
  return resource;
}

- (NSUInteger)allocatedSize {
  return _allocatedSize;
}

- (NSUInteger)storageMode {
  return _storageMode;
}

// This has no effect on a resource outside an automatic heap.
- (void)makeAliasable {
  if (_charged == 0 || ![_parent respondsToSelector:@selector(usedSize)]) return;
  [_parent giveBack:_charged];
  _charged = 0;
}

- (void)dealloc {
  if (_charged != 0) [_parent giveBack:_charged];
  [_parent release];
  [super dealloc];
}

@end

@implementation GpuBuffer

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset
                               bytesPerRow:(NSUInteger)row_bytes {
  // By way of the device's public method, whose result becomes the view.
  GpuTexture* view = static_cast<id>([_parent newTextureWithDescriptor:descriptor
                                                             iosurface:self
                                                                 plane:0]);
  [view->_parent release];
  view->_parent = [self retain];
  return view;
}

- (id<MTLResource>)newTensorWithDescriptor:(id)descriptor
                                    offset:(NSUInteger)offset
                                     error:(id*)error {
  return [GpuOtherResource newOver:self bytes:_allocatedSize - offset];
}

- (void)dealloc {
  if (_deallocator != nullptr) {
    _deallocator(_contents, _allocatedSize);
    Block_release(_deallocator);
  }
  [super dealloc];
}

@end

@implementation GpuTexture

- (id)describedBy:(MTLTextureDescriptor*)descriptor {
  _width = descriptor.width;
  _height = descriptor.height;
  _depth = descriptor.depth;
  _arrayLength = descriptor.arrayLength;
  _storageMode = descriptor.storageMode;
  return self;
}

@synthesize width = _width, height = _height, depth = _depth, arrayLength = _arrayLength;

// The handle is the texture's description.
- (id)newSharedTextureHandle {
  MTLTextureDescriptor* handle = [MTLTextureDescriptor new];
  handle.width = _width;
  handle.height = _height;
  return handle;
}

@end

@implementation GpuOtherResource
@end
