// Arrays count for their elements. What the driver pads them with, no call tells.
#include "keeps.h"
#include "vendor.h"

int main() {
  const API(ChannelFormatDesc) rgba{8, 8, 8, 8, API(ChannelFormatKindUnsigned)};
  const API(ChannelFormatDesc) depth{32, 0, 0, 0, API(ChannelFormatKindFloat)};
  constexpr size_t kTexel = 4;

  API(Array_t) array = nullptr;
  Must(API(MallocArray)(&array, &rgba, 640, 480, 0)), Expect(DEVICE(0), kTexel * 640 * 480);
  Must(API(FreeArray)(array));
  Must(API(Malloc3DArray)(&array, &depth, {32, 16, 8}, 0)), Keeps(DEVICE(0), kTexel * 32 * 16 * 8);

#ifndef HIP  // Few of AMD's devices have mipmaps.
  // Layers do not shrink from level to level.
  cudaMipmappedArray_t mips = nullptr;
  const cudaExtent size{64, 32, 3};
  constexpr unsigned kFlags = cudaArrayLayered;
  constexpr size_t kBytes = kTexel * 3 * (64 * 32 + 32 * 16 + 16 * 8);
  Must(cudaMallocMipmappedArray(&mips, &rgba, size, 3, kFlags)), Expect("cuda:0", kBytes);
  Must(cudaGetMipmappedArrayLevel(&array, mips, 1));
  Must(cudaFreeMipmappedArray(mips));
#endif
  return 0;
}
