// analysis_churn gpu|heap BLOCKS PATHS EVENTS: replaces one of the live blocks at random, over and
// over, from one of up to 1,000 call paths that end in ten lines, and in up to 64 sizes. Then it
// prints its own CPU time.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

namespace {

constexpr uint64_t kMostSizes = 64;

bool g_on_gpu = false;

// A block goes to the line of the call, so that must be written out for each.
#define ALLOCATING_LINE                                                     \
  +[](size_t bytes) {                                                       \
    void* block = g_on_gpu ? nullptr : std::malloc(bytes);                  \
    if (g_on_gpu && cudaMalloc(&block, bytes) != cudaSuccess) std::abort(); \
    asm volatile("" : : "r"(__LINE__));                                     \
    return block;                                                           \
  }

constexpr std::array kLines = {
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
    ALLOCATING_LINE,  //
};

// Each decimal digit of the path chooses one of ten calls.
template <int kDigit>
[[gnu::noinline]] void* Descend(uint64_t path, int digits, size_t bytes);

constexpr auto kBranches = []<int... kDigits>(std::integer_sequence<int, kDigits...>) {
  return std::array{&Descend<kDigits>...};
}(std::make_integer_sequence<int, 10>());

template <int kDigit>
void* Descend(uint64_t path, int digits, size_t bytes) {
  void* block =
      digits == 1 ? kLines[path % 10](bytes) : kBranches[path % 10](path / 10, digits - 1, bytes);
  asm volatile("" : : "r"(kDigit));  // No tail call, and no two functions alike.
  return block;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  g_on_gpu = std::string_view(argv[1]) == "gpu";
  const uint64_t live = std::strtoull(argv[2], nullptr, 10);
  const uint64_t paths = std::strtoull(argv[3], nullptr, 10);
  const uint64_t allocations = std::strtoull(argv[4], nullptr, 10) / 2;
  if (live == 0 || paths == 0) return 2;
  const uint64_t sizes = std::min(paths, kMostSizes);
  const auto release = [](void* block) {
    if (!g_on_gpu) return std::free(block);
    if (cudaFree(block) != cudaSuccess) std::abort();
  };
  std::mt19937_64 random(1);
  std::vector<void*> blocks;
  for (uint64_t made = 0; made < allocations; ++made) {
    void*& block = made < live ? blocks.emplace_back() : blocks[random() % live];
    if (block != nullptr) release(block);
    const uint64_t path = random() % paths;
    block = Descend<0>(path, 3, 64 * (1 + random() % sizes));
  }
  for (void* block : blocks) release(block);
  std::printf("%f\n", static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return 0;
}
