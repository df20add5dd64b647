// Two devices that are always there, and a third that can be plugged in. Each has a class of its
// own, which inherits most of its methods.
#include <Block.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "driver.h"

namespace {

constexpr NSUInteger kCapacity = NSUInteger{8} << 30;

// What a device holds for itself, through no call of the program's.
constexpr NSUInteger kOwnBytes = 3 << 20;

}  // namespace

@interface GpuDevice : GpuStore <MTLDevice> {
 @public
  uint64_t _registryID;
}
@end

@implementation GpuDevice

- (uint64_t)registryID {
  return _registryID;
}

- (NSUInteger)currentAllocatedSize {
  errno = ENOTTY;  // It asks the kernel.
  return std::atomic_ref(_used);
}

- (uint64_t)recommendedMaxWorkingSetSize {
  return _capacity / 4 * 3;
}

- (id)newPages:(Class)type bytes:(NSUInteger)bytes {
  return [self newResource:type bytes:RoundUp(bytes, kPageBytes)];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(NSUInteger)options {
  return [self newPages:[GpuBuffer class] bytes:length];
}

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length
                             options:(NSUInteger)options
             placementSparsePageSize:(int64_t)page_size {
  return [GpuBuffer newOver:self bytes:length];
}

- (id<MTLBuffer>)newBufferWithBytes:(const void*)pointer
                             length:(NSUInteger)length
                            options:(NSUInteger)options {
  return [self newBufferWithLength:length options:options];
}

- (id<MTLBuffer>)newBufferWithBytesNoCopy:(void*)pointer
                                   length:(NSUInteger)length
                                  options:(NSUInteger)options
                              deallocator:(MTLDeallocator)deallocator {
  if (reinterpret_cast<uintptr_t>(pointer) % kPageBytes != 0) return nil;
  GpuBuffer* buffer = [self newPages:[GpuBuffer class] bytes:length];
  if (buffer == nil) return nil;
  buffer->_contents = pointer;
  if (deallocator != nullptr) buffer->_deallocator = Block_copy(deallocator);
  return buffer;
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  if (descriptor == nil) @throw self;
  if (descriptor.storageMode == MTLStorageModeMemoryless) {
    return [[GpuTexture newOver:self bytes:BytesOfTexture(descriptor)] describedBy:descriptor];
  }
  return [[self newPages:[GpuTexture class]
                   bytes:BytesOfTexture(descriptor)] describedBy:descriptor];
}

- (id<MTLTexture>)newTextureWithDescriptor:(MTLTextureDescriptor*)descriptor
                                 iosurface:(void*)surface
                                     plane:(NSUInteger)plane {
  return [[GpuTexture newOver:self bytes:BytesOfTexture(descriptor)] describedBy:descriptor];
}

- (id<MTLTexture>)newSharedTextureWithDescriptor:(MTLTextureDescriptor*)descriptor {
  return [self newTextureWithDescriptor:descriptor];
}

- (id<MTLTexture>)newSharedTextureWithHandle:(id)handle {
  return [self newTextureWithDescriptor:handle iosurface:nullptr plane:0];
}

- (id<MTLHeap>)newHeapWithDescriptor:(MTLHeapDescriptor*)descriptor {
  GpuBuffer* memory = static_cast<id>([self newBufferWithLength:descriptor.size options:0]);
  if (memory == nil) return nil;
  GpuHeap* heap = [GpuHeap new];
  heap->_memory = memory;
  heap->_capacity = memory->_allocatedSize;
  heap->_type = descriptor.type;
  return heap;
}

- (id<MTLResource>)newAccelerationStructureWithSize:(NSUInteger)size {
  return [self newPages:[GpuOtherResource class] bytes:size];
}

- (id<MTLResource>)newAccelerationStructureWithDescriptor:(id)descriptor {
  return [self newAccelerationStructureWithSize:[descriptor size]];
}

- (id<MTLResource>)newIndirectCommandBufferWithDescriptor:(id)descriptor
                                          maxCommandCount:(NSUInteger)count
                                                  options:(NSUInteger)options {
  return [self newPages:[GpuOtherResource class] bytes:count * [descriptor size]];
}

- (id<MTLResource>)newTensorWithDescriptor:(id)descriptor error:(id*)error {
  id<MTLResource> tensor = [self newPages:[GpuOtherResource class] bytes:[descriptor size]];
  if (tensor == nil && error != nullptr) *error = descriptor;
  return tensor;
}

@end

@interface IntegratedDevice : GpuDevice
@end

@implementation IntegratedDevice

- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)length options:(NSUInteger)options {
  id<MTLBuffer> buffer = [super newBufferWithLength:length options:options];
  if (buffer == nil) errno = ENOMEM;
  return buffer;
}

@end

@interface DiscreteDevice : GpuDevice
@end

@implementation DiscreteDevice
@end

@interface ExternalDevice : GpuDevice
@end

@implementation ExternalDevice
@end

namespace {

constexpr size_t kBuiltInDevices = 2;

MTLDeviceNotificationHandler g_handler = nullptr;

id CopyDevice(size_t index) {
  static std::array<id, kBuiltInDevices + 1> devices{};
  if (devices.at(index) == nil) {
    const std::array types = {
        [IntegratedDevice class], [DiscreteDevice class], [ExternalDevice class]};
    GpuDevice* device = [types.at(index) new];
    device->_capacity = kCapacity;
    device->_used = kOwnBytes;
    device->_registryID = 0x100000400 + index;
    devices.at(index) = WrapDevice(device);
  }
  return [devices.at(index) retain];
}

NSArray* CopyDevices() {
  NSArray* array = [NSArray new];
  array->_objects = new id[kBuiltInDevices];
  for (; array->_count < kBuiltInDevices; ++array->_count) {
    array->_objects[array->_count] = CopyDevice(array->_count);
  }
  return array;
}

}  // namespace

id<MTLDevice> MTLCreateSystemDefaultDevice() { return CopyDevice(0); }

id<MTLDevice> CGDirectDisplayCopyCurrentMetalDevice(uint32_t display) {
  return display < kBuiltInDevices ? CopyDevice(display) : nil;
}

NSArray* MTLCopyAllDevices() { return CopyDevices(); }

NSArray* MTLCopyAllDevicesWithObserver(id* observer, MTLDeviceNotificationHandler handler) {
  g_handler = Block_copy(handler);
  *observer = [NSObject new];
  return CopyDevices();
}

void MTLRemoveDeviceObserver(id observer) {
  Block_release(g_handler);
  g_handler = nullptr;
  [observer release];
}

void StandInPlugInDevice() {
  id device = CopyDevice(kBuiltInDevices);
  id name = [NSObject new];
  g_handler(device, name);
  [name release];
  [device release];
}
