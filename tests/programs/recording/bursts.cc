// bursts [PAIRS_PER_STACK [SIZES]]: for each number on its input, allocates and frees that many
// blocks, and says so. Their sizes vary, so that the trace does not shrink to nothing.
#include <cuda_runtime_api.h>

#include <iostream>
#include <string>

#include "../expect.h"
#include "descend.h"

int main(int argc, char** argv) {
  const uint64_t pairs_per_stack = argc > 1 ? std::stoull(argv[1]) : UINT64_MAX;
  const uint64_t sizes = argc > 2 ? std::stoull(argv[2]) : 4096;
  uint64_t state = 1;
  uint64_t made = 0;
  for (uint64_t pairs = 0; std::cin >> pairs;) {
    for (const uint64_t goal = made + pairs; made < goal; ++made) {
      state = state * 6364136223846793005 + 1442695040888963407;
      Must(cudaFree(Descend(static_cast<uint32_t>(made / pairs_per_stack), [state, sizes] {
        void* block = nullptr;
        Must(cudaMalloc(&block, 1 + (state >> 52) % sizes));
        return block;
      })));
    }
    std::cout << "done\n" << std::flush;
  }
  return 0;
}
