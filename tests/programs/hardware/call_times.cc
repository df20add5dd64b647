// Times a call of the driver's that has no hook, for two seconds. It prints the nanoseconds that
// one took on average in the best, the median and the worst tenth of a second.
#include <algorithm>
#include <array>
#include <chrono>

#include "context.h"

int main() {
  using Clock = std::chrono::steady_clock;
  UseFirstDevice();
  CUdeviceptr kept = 0;
  Must(cuMemAlloc(&kept, 256));
  std::array<long, 20> rounds{};
  for (long& nanoseconds : rounds) {
    // A process that does not allocate is seldom sampled.
    CUdeviceptr block = 0;
    Must(cuMemAlloc(&block, 4 * kMiB));
    Must(cuMemFree(block));
    long calls = 0;
    const Clock::time_point start = Clock::now();
    for (; Clock::now() - start < std::chrono::milliseconds(100); ++calls) {
      Must(cuMemsetD8Async(kept, 1, 256, nullptr));
      Must(cuStreamSynchronize(nullptr));
    }
    nanoseconds = std::chrono::nanoseconds(Clock::now() - start).count() / std::max(calls, 1L);
  }
  std::ranges::sort(rounds);
  std::printf("%ld %ld %ld\n", rounds.front(), rounds[rounds.size() / 2], rounds.back());
  return 0;
}
