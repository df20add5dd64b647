// What goes with a context or a reset, and what stays.
#include "keeps.h"
#include "vendor.h"

int main() {
  void* block = nullptr;
  Must(API(Malloc)(&block, Expect(DEVICE(0), 2 * kMiB)));
#ifdef HIP
  Must(hipMallocAsync(&block, Expect("hip:0", 3000), nullptr));
#else
  Must(cudaMallocAsync(&block, Keeps("cuda:0", 3000), nullptr));
  Must(cudaMallocHost(&block, Expect("pinned", 4000)));
  Must(cudaMallocManaged(&block, Expect("managed", 5000), cudaMemAttachGlobal));
#endif
  Must(API(DeviceSynchronize)());
  Must(API(DeviceReset)());
  Must(API(Malloc)(&block, Keeps(DEVICE(0), 6000)));

#ifndef HIP
  CUcontext context = nullptr;
  CUdeviceptr address = 0;
#if CUDA_VERSION >= 13000
  Must(cuCtxCreate(&context, nullptr, 0, 0));
#else
  Must(cuCtxCreate(&context, 0, 0));
#endif
  Must(cuMemAlloc(&address, Expect("cuda:0", 7000)));
  Must(cuCtxDestroy(context));
#endif
  return 0;
}
