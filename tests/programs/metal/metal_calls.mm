// Every way to get memory from a device or a heap, in the group that its argument names.
#include <cerrno>
#include <cstdlib>
#include <string_view>

#include "report.h"

namespace {

constexpr NSUInteger kKiB = 1 << 10;
constexpr NSUInteger kMiB = 1 << 20;

// Short names keep each call on one line.
id<MTLDevice> gpu;
MTLTextureDescriptor* image;
MTLHeapDescriptor* sized;

void Say(const char* what, NSUInteger value) { std::printf("%s %lu\n", what, value); }

id<MTLHeap> NewHeap(NSUInteger size, NSUInteger type) {
  MTLHeapDescriptor* descriptor = [MTLHeapDescriptor new];
  descriptor.size = size;
  descriptor.type = type;
  id<MTLHeap> heap = [gpu newHeapWithDescriptor:descriptor];
  [descriptor release];
  return heap;
}

void ReleaseAll(std::initializer_list<id> objects) {
  for (id object : objects) [object release];
}

void Owned() {
  id error = nil;
  id buffer = Made([gpu newBufferWithLength:kMiB + 1 options:0]);
  id copy = Made([gpu newBufferWithBytes:"text" length:5 options:0]);
  id texture = Made([gpu newTextureWithDescriptor:image]);
  image.arrayLength = 6;
  id shared = Made([gpu newSharedTextureWithDescriptor:image]);
  id tree = Made([gpu newAccelerationStructureWithSize:40 * kKiB]);
  id built = Made([gpu newAccelerationStructureWithDescriptor:sized]);
  id list = Made([gpu newIndirectCommandBufferWithDescriptor:sized maxCommandCount:3 options:0]);
  id tensor = Made([gpu newTensorWithDescriptor:sized error:&error]);
  Made([gpu newBufferWithLength:2 * kMiB options:0]);
  Say("device", [gpu currentAllocatedSize]);
  Say("references", [buffer retainCount]);
  [buffer retain];
  ReleaseAll({buffer, copy, texture, shared, tree, built, list, tensor});
  [buffer release];  // The last reference.
}

void WithoutBytes() {
  id buffer = Made([gpu newBufferWithLength:kMiB options:0]);
  id view = [buffer newTextureWithDescriptor:image offset:0 bytesPerRow:1024];
  id tensor = [buffer newTensorWithDescriptor:sized offset:0 error:nullptr];
  id sparse = [gpu newBufferWithLength:64 * kMiB options:0 placementSparsePageSize:101];
  id surface = [gpu newTextureWithDescriptor:image iosurface:&buffer plane:0];
  id imported = [gpu newSharedTextureWithHandle:image];
  Say("imported", [surface allocatedSize] + [imported allocatedSize]);
  image.storageMode = MTLStorageModeMemoryless;
  id tile = [gpu newTextureWithDescriptor:image];
  ReleaseAll({buffer, tensor, sparse, surface, imported, tile});
  [view release];  // It has kept the buffer.
}

void HostPages() {
  auto* pages = static_cast<char*>(std::aligned_alloc(kMiB, 4 * kMiB));
  MTLDeallocator done = ^(void*, NSUInteger length) {
    Say("deallocated", length);
  };
  id low = [gpu newBufferWithBytesNoCopy:pages length:3 * kMiB options:0 deallocator:done];
  id high = [gpu newBufferWithBytesNoCopy:pages + kMiB length:3 * kMiB options:0 deallocator:done];
  ReleaseAll({low, high});
  std::free(pages);
}

void AutomaticHeap() {
  id<MTLHeap> heap = NewHeap(8 * kMiB - 1, MTLHeapTypeAutomatic);
  Say("heap", [heap size]);
  id buffer = Made([heap newBufferWithLength:5 * kMiB + 1 options:0]);
  id texture = Made([heap newTextureWithDescriptor:image]);
  id tree = Made([heap newAccelerationStructureWithSize:1000]);
  id built = Made([heap newAccelerationStructureWithDescriptor:sized]);
  Must([heap newBufferWithLength:6 * kMiB options:0] != nil ? 1 : 0);
  [buffer makeAliasable];  // Makes room.
  id alias = Made([heap newBufferWithLength:6 * kMiB options:0]);
  Say("used", [heap usedSize]);
  ReleaseAll({heap, buffer, texture, tree, built, alias});
}

void PlacementHeap() {
  id<MTLHeap> heap = NewHeap(8 * kMiB, MTLHeapTypePlacement);
  id first = [heap newBufferWithLength:2 * kMiB options:0 offset:0];
  id overlapping = [heap newBufferWithLength:2 * kMiB options:0 offset:kMiB];
  id texture = [heap newTextureWithDescriptor:image offset:4 * kMiB];
  id tree = [heap newAccelerationStructureWithSize:kMiB offset:5 * kMiB];
  id built = [heap newAccelerationStructureWithDescriptor:sized offset:5 * kMiB];
  [first makeAliasable];
  ReleaseAll({built, tree, texture, overlapping, first, heap});
}

void Failures() {
  errno = EDOM;
  id buffer = [gpu newBufferWithLength:kMiB options:0];
  Say("errno", errno);
  Must([gpu newBufferWithLength:kMoreThanAnyGpuHas options:0] != nil ? 1 : 0);
  Say("errno", errno);
  Must(NewHeap(kMoreThanAnyGpuHas, MTLHeapTypeAutomatic) != nil ? 1 : 0);
  image.height = kMiB * kMiB;
  Must([gpu newTextureWithDescriptor:image] != nil ? 1 : 0);
  id error = nil;
  sized.size = kMoreThanAnyGpuHas;
  Must([gpu newTensorWithDescriptor:sized error:&error] != nil || error == nil ? 1 : 0);
  @try {
    [gpu newTextureWithDescriptor:nil];
  } @catch (id thrown) {
    Say("caught", thrown != nil ? 1 : 0);
  }
  id later = [gpu newBufferWithLength:2 * kMiB options:0];
  [buffer makeAliasable];
  ReleaseAll({later, buffer});
}

}  // namespace

int main(int /*argc*/, char** argv) {
  gpu = MTLCreateSystemDefaultDevice();
  image = [MTLTextureDescriptor new];
  image.width = 256;
  image.height = 100;
  sized = [MTLHeapDescriptor new];
  sized.size = 100 * kKiB;

  const std::string_view group = argv[1];
  if (group == "owned") Owned();
  if (group == "without-bytes") WithoutBytes();
  if (group == "host-pages") HostPages();
  if (group == "automatic-heap") AutomaticHeap();
  if (group == "placement-heap") PlacementHeap();
  if (group == "failures") Failures();
  Say("objects", StandInLiveObjects());
  return 0;
}
