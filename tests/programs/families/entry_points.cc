// Driver functions that the runtime hands out, as NCCL and PyTorch get theirs.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <initializer_list>

#include "keeps.h"

namespace {

template <typename Function>
Function* Find(const char* name, unsigned flags) {
  void* found = nullptr;
  Must(cudaGetDriverEntryPointByVersion(name, &found, 12000, flags, nullptr));
  Must(found != nullptr ? 0 : 1);
  return reinterpret_cast<Function*>(found);
}

}  // namespace

int main() {
  Must(cudaFree(nullptr));
  CUdeviceptr block = 0;
  for (const unsigned flags : {cudaEnableLegacyStream, cudaEnablePerThreadDefaultStream}) {
    auto* allocate = Find<decltype(cuMemAlloc)>("cuMemAlloc", flags);
    auto* allocate_async = Find<decltype(cuMemAllocAsync)>("cuMemAllocAsync", flags);
    Must(allocate(&block, Expect("cuda:0", kMiB)));
    Must(Find<decltype(cuMemFree)>("cuMemFree", flags)(block));
    Must(allocate_async(&block, Expect("cuda:0", 2 * kMiB), nullptr));
    Must(Find<decltype(cuMemFreeAsync)>("cuMemFreeAsync", flags)(block, nullptr));
    Must(allocate(&block, Keeps("cuda:0", 1000)));
  }
  return 0;
}
