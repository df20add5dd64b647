// The buffers of a small multigrid solver, one of which is never freed. It has no kernels, so any
// C++ compiler builds it.
#include <cuda_runtime_api.h>

#include <cstdio>

namespace {

constexpr size_t kGridBytes = size_t{4096} * 4096 * sizeof(float);

void Smooth(void* grid, size_t bytes) {
  void* scratch = nullptr;
  cudaMalloc(&scratch, bytes);
  cudaMemcpy(scratch, grid, bytes, cudaMemcpyDeviceToDevice);
  cudaFree(scratch);
}

void Cycle(void* grid) {
  void* coarse = nullptr;
  cudaMalloc(&coarse, kGridBytes / 4);
  Smooth(grid, kGridBytes);
  Smooth(coarse, kGridBytes / 4);
}

}  // namespace

int main() {
  void* grid = nullptr;
  if (const cudaError_t error = cudaMalloc(&grid, kGridBytes)) {
    std::fprintf(stderr, "solver: %s\n", cudaGetErrorString(error));
    return 1;
  }
  Cycle(grid);
  Cycle(grid);
  cudaFree(grid);
  return 0;
}
