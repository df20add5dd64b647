// walks_modules allocate|wait|first: a callback of dl_iterate_phdr holds the loader's lock while
// another thread allocates from new stacks. It allocates too, or waits for that thread, which may
// be making the process's first allocation.
#include <link.h>

#include <string_view>
#include <thread>

#include "allocate.h"

namespace {

constexpr int kRounds = 200;

std::atomic<int> g_asked = 0;
std::atomic<int> g_done = 0;

void InOtherThread(int round) {
  AtDepth(round, [](size_t /*unused*/) { AllocateInPool(Expect("cuda:0", 3)); }, 0);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  static const std::string_view how = argv[1];
  if (how != "first") AllocateInPool(Expect("cuda:0", 7));
  const int rounds = how == "first" ? 1 : kRounds;
  std::thread other([rounds] {
    for (int round = 0; round < rounds; ++round) {
      while (g_asked == round) std::this_thread::yield();
      InOtherThread(round);
      ++g_done;
    }
  });
  const auto callback = [](dl_phdr_info* /*info*/, size_t /*size*/, void* /*data*/) {
    ++g_asked;
    if (how == "allocate") {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      AtDepth(g_asked, [](size_t /*unused*/) { AllocateInPool(Expect("cuda:0", 5)); }, 0);
    }
    while (how != "allocate" && g_done != g_asked) std::this_thread::yield();
    return 42;
  };
  for (int round = 0; round < rounds; ++round) {
    Must(dl_iterate_phdr(callback, nullptr) != 42);
    while (g_done != g_asked) std::this_thread::yield();
  }
  other.join();
  AllocateInPool(Expect("cuda:0", 11));
  return 0;
}
