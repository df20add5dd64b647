// forgetful_solver STEPS [mended]: forgets one buffer in each iteration, and its grid at the end.
#include <cuda_runtime_api.h>

#include <array>
#include <string>

#include "../expect.h"

int main(int argc, char** argv) {
  const bool mended = argc > 2;
  std::array<void*, 12> levels{};
  for (void*& level : levels) Must(cudaMalloc(&level, 1 << 16));
  void* grid = nullptr;
  Must(cudaMalloc(&grid, 64 << 20));  // The grid.
  for (int step = std::stoi(argv[1]); step > 0; --step) {
    for (void* level : levels) {
      void* scratch = nullptr;
      Must(cudaMalloc(&scratch, 1 << 20));
      Must(cudaMemcpy(scratch, level, 8, cudaMemcpyDeviceToDevice));
      Must(cudaFree(scratch));
    }
    void* residual = nullptr;
    Must(cudaMalloc(&residual, 4096));  // The guilty line.
    if (mended) Must(cudaFree(residual));
  }
  for (void* level : levels) Must(cudaFree(level));
  if (mended) Must(cudaFree(grid));
  return 0;
}
