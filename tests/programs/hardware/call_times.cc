// Times a call of the driver's that has no hook, for two seconds. It prints the nanoseconds that
// one took on average in the best, the median and the worst tenth of a second.
#include <algorithm>
#include <array>
#include <chrono>
#include <cinttypes>

#include "context.h"

int main() {
  using Clock = std::chrono::steady_clock;
  UseFirstDevice();
  CUdeviceptr kept = 0;
  Must(cuMemAlloc(&kept, 256));
  std::array<int64_t, 20> rounds{};
  for (int64_t& nanoseconds : rounds) {
    // A process that does not allocate is seldom sampled.
    CUdeviceptr block = 0;
    Must(cuMemAlloc(&block, 4 * kMiB));
    Must(cuMemFree(block));
    int64_t calls = 0;
    const Clock::time_point start = Clock::now();
    for (; Clock::now() - start < std::chrono::milliseconds(100); ++calls) {
      Must(cuMemsetD8Async(kept, 1, 256, nullptr));
      Must(cuStreamSynchronize(nullptr));
    }
    nanoseconds =
        std::chrono::nanoseconds(Clock::now() - start).count() / std::max<int64_t>(calls, 1);
  }
  std::ranges::sort(rounds);
  std::printf("%" PRId64 " %" PRId64 " %" PRId64 "\n", rounds.front(), rounds[rounds.size() / 2],
              rounds.back());
  return 0;
}
