// The time of one allocation and free, at a given stack depth. scripts/bench runs this plain, under
// vramtrace and under heaptrack.
#include <benchmark/benchmark.h>
#include <cuda_runtime_api.h>

#include <cstdlib>

namespace {

void GpuPair() {
  void* block = nullptr;
  cudaMalloc(&block, 1024);
  cudaFree(block);
}

void HeapPair() {
  void* block = std::malloc(1024);
  benchmark::DoNotOptimize(block);
  std::free(block);
}

template <void (*kPair)()>
[[gnu::noinline]] void Descend(benchmark::State& state, int64_t frames) {
  if (frames > 1) {
    Descend<kPair>(state, frames - 1);
  } else {
    while (state.KeepRunning()) kPair();
  }
  benchmark::ClobberMemory();  // No tail call.
}

template <void (*kPair)()>
void AtDepth(benchmark::State& state) {
  constexpr int64_t kFramesOfLibcAndHarness = 10;
  Descend<kPair>(state, state.range(0) - kFramesOfLibcAndHarness);
}

constexpr int kPairs = 300'000;

BENCHMARK(AtDepth<GpuPair>)->Name("gpu")->Arg(16)->Arg(64)->Iterations(kPairs);
BENCHMARK(AtDepth<HeapPair>)->Name("heap")->Arg(16)->Arg(64)->Iterations(kPairs);

}  // namespace
