// small_stacks thread|coroutine|handler: makes its first allocations, and fills rings, with little
// stack left. It prints on standard error how many bytes that took.
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <string_view>

#include "allocate.h"

namespace {

constexpr size_t kRoom = 3 << 10;
constexpr size_t kStackBytes = 256 << 10;
constexpr char kPaint = 0x5a;
constexpr int kCount = 1000;

std::span<char> g_stack;

constexpr int kWorkLine = __LINE__ + 2;
[[gnu::noinline]] void Work() {
  for (int i = 0; i < kCount; ++i) Must(cudaFree(Allocate(3)));
}

void WorkNearTheEnd() {
  const auto* here = static_cast<char*>(__builtin_frame_address(0));
  void* gap = __builtin_alloca(static_cast<size_t>(here - g_stack.data()) - kRoom);
  asm volatile("" : : "r"(gap) : "memory");
  Work();
}

void InThread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  Must(pthread_attr_setstack(&attributes, g_stack.data(), PTHREAD_STACK_MIN));
  pthread_t thread{};
  const auto body = [](void* none) { return WorkNearTheEnd(), none; };
  Must(pthread_create(&thread, &attributes, body, nullptr));
  pthread_join(thread, nullptr);
}

void InCoroutine() {
  ucontext_t here;
  ucontext_t there;
  getcontext(&there);
  there.uc_stack = {g_stack.data(), 0, g_stack.size()};
  there.uc_link = &here;
  makecontext(&there, WorkNearTheEnd, 0);
  swapcontext(&here, &there);
}

void InHandler() {
  const stack_t stack{g_stack.data(), 0, g_stack.size()};
  Must(sigaltstack(&stack, nullptr));
  struct sigaction action{};
  action.sa_handler = [](int) { WorkNearTheEnd(); };
  action.sa_flags = SA_ONSTACK;
  Must(sigaction(SIGUSR1, &action, nullptr));
  std::raise(SIGUSR1);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * kStackBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  g_stack = {pages + kStackBytes, kStackBytes};
  Must(mprotect(g_stack.data(), g_stack.size(), PROT_READ | PROT_WRITE));
  std::ranges::fill(g_stack, kPaint);
  Must(cudaSetDevice(0));
  for (int i = 0; i < kCount; ++i) Expect("cuda:0", 3, __FILE__, kWorkLine);

  const std::string_view where = argv[1];
  if (where == "thread") InThread();
  if (where == "coroutine") InCoroutine();
  if (where == "handler") InHandler();
  const auto deepest = std::ranges::find_if(g_stack, [](char byte) { return byte != kPaint; });
  std::fprintf(stderr, "%td\n", static_cast<ptrdiff_t>(kRoom) - (deepest - g_stack.begin()));
  return 0;
}
