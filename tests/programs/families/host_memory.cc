// Managed, pinned and registered memory, none of which counts for a device.
#include <array>

#include "keeps.h"
#include "vendor.h"

int main() {
  void* block = nullptr;
  Must(API(MallocManaged)(&block, Expect("managed", 3 * kMiB), API(MemAttachGlobal)));
  Must(API(Free)(block));
  Must(API(MallocManaged)(&block, Keeps("managed", 5000), API(MemAttachGlobal)));

  Must(API(MallocHost)(&block, Expect("pinned", 2 * kMiB)));
  Must(API(FreeHost)(block));
  Must(API(HostAlloc)(&block, Keeps("pinned", 7000), 0));

#ifdef HIP  // In some releases it calls hipHostMalloc where a profiler sees that too.
  Must(hipMemAllocHost(&block, Keeps("pinned", 9000)));
#endif

  alignas(4096) static std::array<char, 64 << 10> own;
  Must(API(HostRegister)(own.data(), Expect("pinned", own.size()), 0));
  Must(API(HostUnregister)(own.data()));
  Must(API(HostRegister)(own.data(), Keeps("pinned", own.size() / 2), 0));
  return 0;
}
