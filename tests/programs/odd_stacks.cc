// Stacks that a cache could mistake for one another. The frames that vary are library code, so a
// wrong stack puts bytes on a wrong line.
#include <alloca.h>
#include <cuda_runtime_api.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <random>

#include "expect.h"

namespace {

void Allocate(size_t bytes);
void Recurse(int depth, size_t bytes);
void WithGap(size_t gap, size_t bytes);
void Realigned(size_t gap, size_t bytes);

[[gnu::always_inline]] inline void Keep(const void* pointer) {
  asm volatile("" : : "r"(pointer) : "memory");
}

// Far's own frame and a small gap add up to Near's and a large one, so that both reach Allocate
// with the same stack pointer, and Far's return addresses are still there inside Near's gap.
[[gnu::noinline]] void Near(size_t gap, void (*through)(size_t, size_t)) {
  through(gap, Expect("cuda:0", 1));
  Keep(nullptr);
}

[[gnu::noinline]] void Far(size_t gap, void (*through)(size_t, size_t)) {
  void* padding = alloca(512);
  Keep(padding);
  through(gap, Expect("cuda:0", 1000));
  Keep(padding);
}

void OnSignal(int /*number*/) {
  Allocate(Expect("cuda:0", 31));
  Keep(nullptr);
}

void Coroutine() {
  Recurse(3, Expect("cuda:0", 37));
  Keep(nullptr);
}

void RunCoroutine() {
  static std::array<char, 64 << 10> stack;
  ucontext_t here;
  ucontext_t there;
  getcontext(&there);
  there.uc_stack = {stack.data(), 0, stack.size()};
  there.uc_link = &here;
  makecontext(&there, Coroutine, 0);
  swapcontext(&here, &there);
}

}  // namespace

int main() {
  for (auto* through : {WithGap, Realigned}) {
    for (size_t far = 16; far <= 80; far += 16) {
      Far(far, through);
      for (size_t near = 512; near <= 720; near += 16) Near(near, through);
    }
  }
  std::signal(SIGUSR1, OnSignal);
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto depth = static_cast<int>(random() % 40);
    if (random() % 2 == 0) Recurse(depth, Expect("cuda:0", 3));
    if (random() % 2 == 0) Recurse(depth, Expect("cuda:0", 5));
    if (i % 100 == 0) std::raise(SIGUSR1);
    if (i % 100 == 0) RunCoroutine();
  }
  return 0;
}

#line 1 "/usr/include/some_library.cc"
namespace {

[[gnu::noinline]] void Allocate(size_t bytes) {
  void* block = nullptr;
  Must(cudaMalloc(&block, bytes));
  Must(cudaFree(block));
}

[[gnu::noinline]] void Recurse(int depth, size_t bytes) {
  depth == 0 ? Allocate(bytes) : Recurse(depth - 1, bytes);
  Keep(nullptr);
}

[[gnu::noinline]] void WithGap(size_t gap, size_t bytes) {
  void* unused = alloca(gap);
  Keep(unused);
  Allocate(bytes);
  Keep(unused);
}

[[gnu::noinline]] void Realigned(size_t gap, size_t bytes) {
  alignas(64) const char aligned = 0;
  void* unused = alloca(gap);
  Keep(&aligned);
  Keep(unused);
  Allocate(bytes);
  Keep(unused);
}

}  // namespace
