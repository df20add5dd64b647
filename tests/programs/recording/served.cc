// served [LONGEST]: for each number on its input, serves that many requests of random shapes from a
// pool, and says so. A request makes 122 events. The peak and an out-of-memory come early, and one
// request in 2,000 leaves a block behind.
#include <array>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "vramtrace.h"

namespace {

constexpr int64_t kPeakRequest = 700;
constexpr int64_t kFailingRequest = 900;
constexpr int64_t kRequestsPerLeak = 2000;
constexpr int64_t kRequestsPerMark = 1000;

// The blocks need only addresses.
std::vector<uintptr_t> g_free_addresses;
uintptr_t g_last_address = 0;

[[gnu::noinline]] uintptr_t Take(const std::array<int64_t, 3>& sizes) {
  if (g_free_addresses.empty()) g_free_addresses.push_back(g_last_address += uintptr_t{1} << 32);
  const uintptr_t address = g_free_addresses.back();
  g_free_addresses.pop_back();
  const vramtrace_tensor tensor{sizes.data(), sizes.size(), "float16", 2, nullptr, nullptr};
  vramtrace_pool_alloc_tensor("pool", "cuda:0", reinterpret_cast<void*>(address),
                              2 * sizes[0] * sizes[1] * sizes[2], &tensor);
  return address;
}

[[gnu::noinline]] void Give(uintptr_t address) {
  vramtrace_pool_free("pool", reinterpret_cast<void*>(address));
  g_free_addresses.push_back(address);
}

[[gnu::noinline]] uintptr_t Layer(uintptr_t input, int64_t batch, int64_t length) {
  const uintptr_t query = Take({batch, length, 192});
  const uintptr_t scores = Take({2 * batch, length, length});
  const uintptr_t attended = Take({batch, length, 64});
  Give(query);
  Give(scores);
  const uintptr_t hidden = Take({batch, length, 256});
  const uintptr_t output = Take({batch, length, 64});
  for (const uintptr_t done : {attended, hidden, input}) Give(done);
  return output;
}

}  // namespace

int main(int argc, char** argv) {
  const uint64_t longest = argc > 1 ? std::stoull(argv[1]) : 512;
  std::minstd_rand random;
  int64_t request = 0;
  for (int64_t count = 0; std::cin >> count;) {
    for (const int64_t goal = request + count; request < goal;) {
      const auto batch = static_cast<int64_t>(1 + random() % 16);
      const auto length = static_cast<int64_t>(1 + random() % longest);
      uintptr_t state = Take({batch, length, 64});
      for (int layer = 0; layer < 12; ++layer) state = Layer(state, batch, length);
      if (++request == kPeakRequest) Give(Take({3, 1 << 15, 1 << 14}));  // The peak.
      if (request == kFailingRequest) vramtrace_pool_failed("pool", "cuda:0", size_t{64} << 30);
      if (request % kRequestsPerLeak == 0) Take({1, 1024, 256});  // The leak.
      if (request % kRequestsPerMark == 0) vramtrace_mark("thousand");
      Give(state);
    }
    std::cout << "done\n" << std::flush;
  }
  return 0;
}
