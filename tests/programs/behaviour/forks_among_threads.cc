// forks_among_threads allocating|walking|unloading [LIBRARY]: forks while other threads do that.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <latch>
#include <string_view>
#include <thread>
#include <vector>

#include "allocate.h"

namespace {

void ForkChildren(int count) {
  for (int i = 0; i < count; ++i) {
    const size_t bytes = Expect("cuda:0", 7, __FILE__, __LINE__ + 4);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      AllocateInPool(bytes);
      _exit(0);
    }
    MustSucceed(child);
  }
}

// Their first allocations, which load the unwinder, come with the first fork.
void WhileAllocating() {
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 400; ++i) AtDepth(i % 200, AllocateInPool, Expect("cuda:0", 3));
    });
  }
  ForkChildren(20);
}

// Forks while a thread is in dl_iterate_phdr. Before glibc 2.35, throwing an exception calls it.
void WhileWalking() {
  static std::latch inside(1);
  static std::latch forked(1);
  const std::jthread walker([] {
    const auto stay = [](dl_phdr_info*, size_t, void*) {
      inside.count_down();
      forked.wait();
      return 1;
    };
    dl_iterate_phdr(stay, nullptr);
  });
  inside.wait();
  ForkChildren(1);
  forked.count_down();
}

void WhileUnloading(const char* library) {
  AllocateInPool(Expect("cuda:0", 5));
  const std::jthread loader([library](const std::stop_token& stop) {
    while (!stop.stop_requested()) Must(dlclose(dlopen(library, RTLD_NOW)));
  });
  ForkChildren(60);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view doing = argv[1];
  if (doing == "allocating") WhileAllocating();
  if (doing == "walking") WhileWalking();
  if (doing == "unloading") WhileUnloading(argv[2]);
  return 0;
}
