// One helper allocates for two callers, and one of them forgets to free.
#include <cuda_runtime_api.h>

#include "../expect.h"

namespace {

void* Take(size_t bytes) {
  void* block = nullptr;
  Must(cudaMalloc(&block, bytes));  // The helper.
  return block;
}

}  // namespace

int main() {
  for (int step = 0; step < 30; ++step) {
    Must(cudaFree(Take(8 << 20)));
    Take(1 << 20);  // The caller.
  }
  return 0;
}
