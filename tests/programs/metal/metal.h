// The part of Metal's public interface that hands out memory. Enumerations are plain numbers here.
#pragma once

#include <objc/objc.h>

#include <cstdint>

using NSUInteger = uint64_t;

enum : NSUInteger {
  MTLStorageModeShared = 0,
  MTLStorageModePrivate = 2,
  MTLStorageModeMemoryless = 3,
  MTLResourceStorageModeShift = 4,
  MTLHeapTypeAutomatic = 0,
  MTLHeapTypePlacement = 1,
};

@protocol NSObject
- (id)retain;
- (void)release;
- (NSUInteger)retainCount;
- (BOOL)respondsToSelector:(SEL)selector;
@end

__attribute__((objc_root_class))
@interface NSObject<NSObject> {
  Class isa;
  NSUInteger _extraReferences;
}
+ (id)new;
+ (Class)class;
- (void)dealloc;
- (id)forwardingTargetForSelector:(SEL)selector;
@end

@interface NSArray : NSObject {
 @public
  id* _objects;
  NSUInteger _count;
}
- (NSUInteger)count;
- (id)objectAtIndex:(NSUInteger)index;
@end

@interface MTLTextureDescriptor : NSObject {
  NSUInteger _width, _height, _depth, _arrayLength, _storageMode;
}
@property(nonatomic) NSUInteger width, height, depth, arrayLength, storageMode;
@end

// It also stands for the descriptors of acceleration structures, command buffers and tensors.
@interface MTLHeapDescriptor : NSObject {
  NSUInteger _size, _type;
}
@property(nonatomic) NSUInteger size, type;
@end

@protocol MTLResource <NSObject>
- (NSUInteger)allocatedSize;
- (NSUInteger)storageMode;
- (void)makeAliasable;
@end

@protocol MTLTexture <MTLResource>
- (NSUInteger)width;
- (NSUInteger)height;
- (NSUInteger)depth;
- (NSUInteger)arrayLength;
- (id)newSharedTextureHandle;
@end

@protocol MTLBuffer <MTLResource>
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset
                               bytesPerRow:(NSUInteger)row_bytes;
- (id<MTLResource>)newTensorWithDescriptor:(id)descriptor
                                    offset:(NSUInteger)offset
                                     error:(id*)error;
@end

@protocol MTLHeap <NSObject>
- (id)device;
- (NSUInteger)size;
- (NSUInteger)usedSize;
- (NSUInteger)type;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(NSUInteger)options;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(NSUInteger)options
                              offset:(NSUInteger)offset;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                    offset:(NSUInteger)offset;
- (id<MTLResource>)newAccelerationStructureWithSize:(NSUInteger)size;
- (id<MTLResource>)newAccelerationStructureWithSize:(NSUInteger)size offset:(NSUInteger)offset;
- (id<MTLResource>)newAccelerationStructureWithDescriptor:(id)descriptor;
- (id<MTLResource>)newAccelerationStructureWithDescriptor:(id)descriptor offset:(NSUInteger)offset;
@end

using MTLDeallocator = void (^)(void* pointer, NSUInteger length);

@protocol MTLDevice <NSObject>
- (uint64_t)registryID;
- (NSUInteger)currentAllocatedSize;
- (uint64_t)recommendedMaxWorkingSetSize;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(NSUInteger)options;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(NSUInteger)options
             placementSparsePageSize:(int64_t)page_size;
- (id<MTLBuffer>)newBufferWithBytes:(const void*)pointer
                             length:(NSUInteger)length
                            options:(NSUInteger)options;
- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)pointer
                                   length:(NSUInteger)length
                                  options:(NSUInteger)options
                              deallocator:(MTLDeallocator)deallocator;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor;
- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                 iosurface:(void*)surface
                                     plane:(NSUInteger)plane;
- (id<MTLTexture>)newSharedTextureWithDescriptor:(MTLTextureDescriptor*)descriptor;
- (id<MTLTexture>)newSharedTextureWithHandle:(id)handle;
- (id<MTLHeap>)newHeapWithDescriptor:(MTLHeapDescriptor*)descriptor;
- (id<MTLResource>)newAccelerationStructureWithSize:(NSUInteger)size;
- (id<MTLResource>)newAccelerationStructureWithDescriptor:(id)descriptor;
- (id<MTLResource>)newIndirectCommandBufferWithDescriptor:(id)descriptor
                                          maxCommandCount:(NSUInteger)count
                                                  options:(NSUInteger)options;
- (id<MTLResource>)newTensorWithDescriptor:(id)descriptor error:(id*)error;
@end

using MTLDeviceNotificationHandler = void (^)(id<MTLDevice> device, id name);

// With MTL_DEBUG_LAYER set, devices and what they make come in wrappers. With MTL_CAPTURE_ENABLED,
// devices come in wrappers that forward most selectors: to a target that they name if it is 1.
extern "C" {
id<MTLDevice> MTLCreateSystemDefaultDevice();
NSArray* MTLCopyAllDevices();
NSArray* MTLCopyAllDevicesWithObserver(id* observer, MTLDeviceNotificationHandler handler);
void MTLRemoveDeviceObserver(id observer);
id<MTLDevice> CGDirectDisplayCopyCurrentMetalDevice(uint32_t display);

// Not Metal's: what a test needs to do to the machine, and to know of it.
void StandInPlugInDevice();
int64_t StandInLiveObjects();
}
