// metal_threads THREADS ROUNDS: threads meet each class for the first time together, keep thousands
// of resources alive, and release one another's.
#include <objc/thr.h>

#include <array>
#include <atomic>
#include <barrier>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "report.h"

namespace {

std::array<std::atomic<void*>, 5000> g_shelves{};

void Churn(id<MTLDevice> device, id<MTLHeap> heap, int rounds, unsigned seed) {
  std::mt19937 random(seed);
  for (int round = 0; round < rounds; ++round) {
    const NSUInteger size = 1 + random() % 50'000;
    id resource = nil;
    if (round % 3 == 0) resource = Made([device newBufferWithLength:size options:0]);
    if (round % 3 == 1) resource = Made([device newAccelerationStructureWithSize:size]);
    if (round % 3 == 2) resource = Made([heap newBufferWithLength:size options:0]);
    [static_cast<id>(g_shelves[random() % g_shelves.size()].exchange(resource)) release];
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  objc_thread_add();  // GNU's runtime has to be told that there will be threads.
  id<MTLDevice> device = MTLCreateSystemDefaultDevice();
  MTLHeapDescriptor* descriptor = [MTLHeapDescriptor new];
  descriptor.size = 1 << 30;
  id<MTLHeap> heap = [device newHeapWithDescriptor:descriptor];
  const NSUInteger before = [device currentAllocatedSize];

  std::vector<std::thread> threads(std::stoul(argv[1]));
  std::barrier start(static_cast<ptrdiff_t>(threads.size()));
  for (unsigned i = 0; i < threads.size(); ++i) {
    threads[i] = std::thread([&, i] {
      start.arrive_and_wait();
      Churn(device, heap, std::stoi(argv[2]), i);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("used %lu\n", [device currentAllocatedSize] - before + [heap usedSize]);
  return 0;
}
