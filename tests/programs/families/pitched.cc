// Pitched and 3D memory counts for its padded rows, which only the call's result tells.
#include "keeps.h"
#include "vendor.h"

int main() {
  void* image = nullptr;
  size_t pitch = 0;
  Must(API(MallocPitch)(&image, &pitch, 1000, 30)), Expect(DEVICE(0), pitch * 30);
  Must(API(Free)(image));

#ifdef HIP  // In some releases it calls hipMallocPitch where a profiler sees that too.
  Must(hipMemAllocPitch(&image, &pitch, 1000, 7, 4)), Keeps("hip:0", pitch * 7);
#endif

  API(PitchedPtr) volume{};
  Must(API(Malloc3D)(&volume, {100, 20, 5})), Keeps(DEVICE(0), volume.pitch * 20 * 5);
  std::printf("padded: %d\n", pitch > 1000 && volume.pitch > 100 ? 1 : 0);
  return 0;
}
