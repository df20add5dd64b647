// Allocates until the device is full, and prints how much it got.
#include <chrono>
#include <thread>

#include "context.h"

int main() {
  constexpr size_t kBlock = 256 * kMiB;
  UseFirstDevice();
  size_t bytes = 0;
  for (CUdeviceptr block = 0; cuMemAlloc(&block, kBlock) == CUDA_SUCCESS; bytes += kBlock) {
    // For a sample that has the context's size.
    if (bytes == 0) std::this_thread::sleep_for(std::chrono::seconds(2));
  }
  std::printf("%zu\n", bytes);
  return 0;
}
