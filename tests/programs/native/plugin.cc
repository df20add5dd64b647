// A library that allocates through the runtime that it was linked to.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "../expect.h"

extern "C" void Run() {
  void* block = nullptr;
#if CUDART_VERSION >= 13000
  Must(cudaMalloc(&block, Expect("cuda:0", 13000)));
#else
  Must(cudaMalloc(&block, Expect("cuda:0", 12000)));
#endif
  // Only the runtime that served a call knows that it failed.
  cudaMalloc(&block, kMoreThanAnyGpuHas);
  Must(cudaGetLastError() - cudaErrorMemoryAllocation);
  Must(dlsym(RTLD_DEFAULT, "cudaMalloc") == nullptr ? 1 : 0);
}
