// patterns NAME: 200 steps of churn, and beside it one way of keeping blocks. All is freed at the
// end.
#include <cuda_runtime_api.h>

#include <deque>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

#include "../expect.h"

int main(int /*argc*/, char** argv) {
  const std::string_view name = argv[1];
  std::minstd_rand dice(7);  // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
  std::deque<void*> kept;
  std::deque<std::vector<char>> on_host;
  const auto keep = [&kept](size_t bytes) {
    Must(cudaMalloc(&kept.emplace_back(), bytes));  // The keeping line.
  };
  const auto keep_at_most = [&kept](size_t count) {
    for (; kept.size() > count; kept.pop_front()) Must(cudaFree(kept.front()));
  };
  for (size_t step = 0; step < 200; ++step) {
    void* scratch = nullptr;
    Must(cudaMalloc(&scratch, 1000 + dice() % 5000));
    for (size_t more = name == "irregular" ? dice() % 9 : 3; more > 0; --more) {
      void* small = nullptr;
      Must(cudaMalloc(&small, 64));
      Must(cudaFree(small));
    }
    if (name == "hoard" || name == "irregular") keep(1000);
    if (name == "now-and-then" && step % 10 == 0) keep(1000);
    if (name == "cache" || name == "late-cache" || name == "epochs") keep(1000);
    if (name == "cache") keep_at_most(50);
    if (name == "late-cache") keep_at_most(150);
    if (name == "epochs" && step % 40 == 39) keep_at_most(0);
    if (name == "concatenate" || name == "varying") {
      keep(name == "varying" ? 1 + dice() % 100'000 : 1000 * (step + 1));
      keep_at_most(1);
    }
    if (name == "host") {
      on_host.emplace_back(1 << 20, 1);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    Must(cudaFree(scratch));
  }
  keep_at_most(0);
  return 0;
}
