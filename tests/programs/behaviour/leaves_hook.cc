// leaves_hook throw|longjmp|cancel|yield: leaves cudaMalloc without returning, and goes on
// allocating. It is linked to the interposer.
#include <pthread.h>
#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <stdexcept>
#include <string_view>
#include <thread>

#include "allocate.h"

extern "C" thread_local void (*inside_next_call)();

namespace {

void Interrupted(void (*act)()) {
  inside_next_call = act;
  Allocate(1);
}

// From shallower and from deeper than the call that was left.
void GoOn() {
  Must(cudaFree(Allocate(Expect("cuda:0", 3))));
  AtDepth(50, [](size_t /*unused*/) { Allocate(Expect("cuda:0", 5)); }, 0);
}

void Throw() {
  try {
    Interrupted([] { throw std::runtime_error("an error"); });
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
  GoOn();
}

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
void Jump() {
  static std::jmp_buf back;
  if (setjmp(back) == 0) Interrupted([] { std::longjmp(back, 1); });
  GoOn();
}
// NOLINTEND(modernize-avoid-setjmp-longjmp)

void Cancel() {
  struct CleanUp {
    ~CleanUp() { GoOn(); }
  };
  std::thread([] {
    const CleanUp clean_up;
    Interrupted([] {
      pthread_cancel(pthread_self());
      pthread_testcancel();
    });
  }).join();
}

// Two coroutines are each in a call at once, and the first to begin is the first to end.
void Yield() {
  static ucontext_t home;
  static std::array<ucontext_t, 2> coroutines;
  static std::array<std::array<char, 64 << 10>, 2> stacks;
  static ucontext_t* running = nullptr;
  const auto resume = [](ucontext_t& coroutine) { swapcontext(&home, running = &coroutine); };
  void (*body)() = [] {
    inside_next_call = [] { swapcontext(running, &home); };
    Allocate(Expect("cuda:0", 7));
  };
  for (size_t i = 0; i < coroutines.size(); ++i) {
    getcontext(&coroutines[i]);
    coroutines[i].uc_stack = {stacks[i].data(), 0, stacks[i].size()};
    coroutines[i].uc_link = &home;
    makecontext(&coroutines[i], body, 0);
    resume(coroutines[i]);
  }
  for (ucontext_t& coroutine : coroutines) {
    GoOn();
    resume(coroutine);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view how = argv[1];
  if (how == "throw") Throw();
  if (how == "longjmp") Jump();
  if (how == "cancel") Cancel();
  if (how == "yield") Yield();
  return 0;
}
