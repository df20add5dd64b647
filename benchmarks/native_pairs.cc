// The time of one allocation and free. Each line of input names a benchmark, which is run once.
#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "library_work.h"
#include "vramtrace.h"

namespace {

using Pair = void (*)(size_t bytes);

void GpuPair(size_t bytes) {
  void* block = nullptr;
  if (cudaMalloc(&block, bytes) != cudaSuccess || cudaFree(block) != cudaSuccess) std::abort();
  benchmark::ClobberMemory();
}

void HeapPair(size_t bytes) {
  void* block = std::malloc(bytes);
  benchmark::DoNotOptimize(block);
  std::free(block);
  benchmark::ClobberMemory();
}

// The simulated GPU has a mutex. These threads meet nowhere but in the ring.
void PoolPair(size_t bytes) {
  static thread_local char block = 0;
  vramtrace_pool_alloc("pool", "cuda:0", &block, bytes);
  vramtrace_pool_free("pool", &block);
}

template <typename Work>
[[gnu::noinline]] void Descend(int64_t frames, const Work& work) {
  frames > 1 ? Descend(frames - 1, work) : work();
  benchmark::ClobberMemory();  // No tail call.
}

// Those of libc, of the harness and of the pair itself.
constexpr int64_t kOtherFrames = 10;

void OnePath(benchmark::State& state, Pair pair) {
  Descend(state.range(0) - kOtherFrames, [&] {
    while (state.KeepRunning()) pair(1024);
  });
}

// Forks of `kWays` ways each. All their paths end at one stack pointer, so nothing short of the
// return addresses tells them apart.
template <size_t kWays>
void Fork(int forks_left, size_t path, Pair pair, size_t bytes);

template <size_t kWays, size_t kWay>
[[gnu::noinline]] void Way(int forks_left, size_t path, Pair pair, size_t bytes) {
  forks_left > 0 ? Fork<kWays>(forks_left, path, pair, bytes) : pair(bytes);
  asm volatile("" : : "i"(kWay));  // No tail call, and no folding with another way.
}

template <size_t kWays>
[[gnu::always_inline]] inline void Fork(int forks_left, size_t path, Pair pair, size_t bytes) {
  static constexpr auto kTable = []<size_t... kEach>(std::index_sequence<kEach...>) {
    return std::array{&Way<kWays, kEach>...};
  }(std::make_index_sequence<kWays>());
  kTable[path % kWays](forks_left - 1, path / kWays, pair, bytes);
}

// Each path keeps to one of 64 sizes. With every size on every path, heaptrack 1.4's interpreter
// takes all the machine's memory.
template <int kForks, size_t kWays, size_t kPaths>
void ManyPaths(benchmark::State& state, Pair pair) {
  static std::minstd_rand random;
  Descend(state.range(0) - kOtherFrames - kForks, [&] {
    while (state.KeepRunning()) {
      const size_t path = random() % kPaths;
      Fork<kWays>(kForks, path, pair, 16 * (1 + path % 64));
    }
  });
}

void LibraryWork(benchmark::State& state, Allocator allocator) {
  for (int64_t pairs = 1; state.KeepRunningBatch(pairs);) pairs = DoLibraryWork(allocator);
}

constexpr Allocator kGpuAllocator = {[](size_t bytes) {
                                       void* block = nullptr;
                                       if (cudaMalloc(&block, bytes) != cudaSuccess) std::abort();
                                       return block;
                                     },
                                     [](void* block) {
                                       if (cudaFree(block) != cudaSuccess) std::abort();
                                     }};
constexpr Allocator kHeapAllocator = {std::malloc, std::free};

class Reporter : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    std::cout << "figure " << runs.at(0).GetAdjustedCPUTime() << ' ' << getpid() << '\n'
              << std::flush;
  }
};

// Its events are three times what a ring holds.
constexpr int kPairs = 100'000;

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what is registered.
void Register(const std::string& name, Pair pair) {
  for (const auto& [paths, run] :
       {std::pair("/1", &OnePath), std::pair("/1000", &ManyPaths<3, 10, 1000>)}) {
    benchmark::RegisterBenchmark((name + paths).c_str(), run, pair)
        ->Arg(16)
        ->Arg(64)
        ->Iterations(kPairs);
  }
  benchmark::RegisterBenchmark((name + "/1024").c_str(), ManyPaths<10, 2, 1024>, pair)
      ->Arg(32)
      ->Iterations(kPairs);
  for (const int threads : {1, 2, 8, 64}) {
    benchmark::RegisterBenchmark((name + "/on" + std::to_string(threads)).c_str(), OnePath, pair)
        ->Arg(16)
        ->Threads(threads)
        ->Iterations(4 * kPairs / threads);
  }
}

}  // namespace

int main() {
  Register("gpu", GpuPair);
  Register("heap", HeapPair);
  Register("pool", PoolPair);
  benchmark::RegisterBenchmark("gpu/json", LibraryWork, kGpuAllocator)->Iterations(kPairs);
  benchmark::RegisterBenchmark("heap/json", LibraryWork, kHeapAllocator)->Iterations(kPairs);
  // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
  Reporter reporter;
  for (std::string name; std::getline(std::cin, name);) {
    if (benchmark::RunSpecifiedBenchmarks(&reporter, "^" + name + "/") != 1) return 1;
  }
  return 0;
}
