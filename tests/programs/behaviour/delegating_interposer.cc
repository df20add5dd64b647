// Another tool's preload, which has a helper library do its work at the driver.
#include <cuda.h>

#include <cstddef>

extern "C" {

#ifdef HELPER
int HelpAllocate(void** address, size_t bytes) {
  return cuMemAlloc(reinterpret_cast<CUdeviceptr*>(address), bytes);
}
int HelpFree(void* address) { return cuMemFree(reinterpret_cast<CUdeviceptr>(address)); }
#else
int HelpAllocate(void** address, size_t bytes);
int HelpFree(void* address);
int cudaSetDevice(int device);

int cudaMalloc(void** address, size_t bytes) {
  cudaSetDevice(0);
  return HelpAllocate(address, bytes);
}

int cudaFree(void* address) { return HelpFree(address); }
#endif
}
