// many_threads THREADS PAIRS: each thread allocates and frees, with a few blocks live at a time.
// All ask for the same sizes, so addresses pass from thread to thread. Each keeps its last block.
#include <cuda_runtime_api.h>

#include <array>
#include <string>
#include <thread>
#include <vector>

#include "../expect.h"

namespace {

void Churn(size_t pairs) {
  std::array<void*, 4> blocks{};
  for (size_t i = 0; i < pairs; i += blocks.size()) {
    for (size_t j = 0; j < blocks.size(); ++j) Must(cudaMalloc(&blocks.at(j), 256 << j));
    for (void* block : blocks) Must(cudaFree(block));
  }
  Must(cudaMalloc(blocks.data(), 256));
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::vector<std::jthread> threads(std::stoul(argv[1]));
  for (std::jthread& thread : threads) thread = std::jthread(Churn, std::stoul(argv[2]));
  return 0;
}
