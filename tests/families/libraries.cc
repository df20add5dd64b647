// libraries [cublas]: holds one block for a while, so that the device is sampled, with or without
// a cuBLAS handle. If cuBLAS allocates by a route that no hook sees, what NVML's figure leaves
// unexplained grows. cuBLAS is the machine's own; without one the exit status is 77.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <chrono>
#include <thread>

#include "keeps.h"

int main(int argc, char** /*argv*/) {
  void* block = nullptr;
  Must(cudaMalloc(&block, 64 * kMiB));
  if (argc > 1) {
    void* cublas = dlopen("libcublas.so.13", RTLD_NOW);
    if (cublas == nullptr) cublas = dlopen("libcublas.so.12", RTLD_NOW);
    if (cublas == nullptr) return 77;
    const auto create = reinterpret_cast<int (*)(void**)>(dlsym(cublas, "cublasCreate_v2"));
    void* handle = nullptr;
    for (int count = 0; count < 16; ++count) Must(create(&handle));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  return 0;
}
