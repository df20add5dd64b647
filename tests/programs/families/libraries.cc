// libraries MIB HANDLES: holds a block of that size and that many cuBLAS handles, for long enough
// that the device is sampled. Memory that comes by a route that no hook sees makes NVML's figure
// grow by more than the trace's. cuBLAS is the machine's own.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <chrono>
#include <string>
#include <thread>

#include "keeps.h"

int main(int /*argc*/, char** argv) {
  void* block = nullptr;
  Must(cudaMalloc(&block, std::stoul(argv[1]) * kMiB));
  for (int handles = std::stoi(argv[2]); handles > 0; --handles) {
    void* cublas = dlopen("libcublas.so.12", RTLD_NOW);
    if (cublas == nullptr) cublas = dlopen("libcublas.so.13", RTLD_NOW);
    Must(cublas != nullptr ? 0 : 1);
    void* handle = nullptr;
    Must(reinterpret_cast<int (*)(void**)>(dlsym(cublas, "cublasCreate_v2"))(&handle));
  }
  if (block != nullptr) std::this_thread::sleep_for(std::chrono::seconds(1));
  return 0;
}
