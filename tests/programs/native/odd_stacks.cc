// Stacks that a cache could mistake for one another. The frames that vary are library code, so a
// wrong stack puts bytes on a wrong line.
#include <alloca.h>
#include <cuda_runtime_api.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <random>

#include "../expect.h"

namespace {

void Allocate(size_t bytes);
void Recurse(int depth, size_t bytes);
void WithGap(size_t gap, size_t bytes);
void Realigned(size_t gap, size_t bytes);

[[gnu::always_inline]] inline void Keep(const void* pointer) {
  asm volatile("" : : "r"(pointer) : "memory");
}

using Through = void (*)(size_t gap, size_t bytes);

// Far's own frame and a small gap add up to Near's and a large one, so that both reach Allocate
// with the same stack pointer, and Far's return addresses are still there inside Near's gap.
[[gnu::noinline]] int Near(size_t gap, Through through) {
  through(gap, 1);
  return __LINE__ - 1;
}

[[gnu::noinline]] int Far(size_t gap, Through through) {
  Keep(alloca(512));
  through(gap, 1);
  return __LINE__ - 1;
}

// Both are called from one place, with nothing in between to overwrite the stack.
void FarThenNear(size_t near_gap, Through through) {
  const std::array callers = {Far, Near};
  const std::array<size_t, 2> gaps = {16, near_gap};
  std::array<int, 2> lines{};
  for (size_t i = 0; i < callers.size(); ++i) {
    asm("" : "+r"(i));  // Or the compiler unrolls the loop.
    lines[i] = callers[i](gaps[i], through);
  }
  for (const int line : lines) Expect("cuda:0", 1, __FILE__, line);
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
    for (size_t gap = 448; gap <= 720; gap += 16) FarThenNear(gap, through);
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
