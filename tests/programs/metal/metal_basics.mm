// Makes only calls that Apple's Metal and the stand-in answer alike, so it runs on a Mac too.
#include "report.h"

int main() {
  constexpr NSUInteger kMiB = 1 << 20;
  constexpr NSUInteger kPrivate = NSUInteger{MTLStorageModePrivate} << MTLResourceStorageModeShift;
  id<MTLDevice> gpu = MTLCreateSystemDefaultDevice();
  Must(gpu == nil ? 1 : 0);

  MTLTextureDescriptor* image = [MTLTextureDescriptor new];
  image.width = 256;
  image.height = 100;
  MTLHeapDescriptor* descriptor = [MTLHeapDescriptor new];
  descriptor.size = 8 * kMiB;
  id<MTLHeap> heap = [gpu newHeapWithDescriptor:descriptor];

  id kept = Made([gpu newBufferWithLength:2 * kMiB options:0]);
  id buffer = Made([gpu newBufferWithLength:kMiB + 1 options:0]);
  id texture = Made([gpu newTextureWithDescriptor:image]);
  id part = Made([heap newBufferWithLength:3 * kMiB options:kPrivate]);
  std::printf("kept %lu\n", [kept allocatedSize]);
  [buffer release];
  [texture release];
  [part release];
  [heap release];
  return 0;
}
