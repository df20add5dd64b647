// Jumps out of the shim from the handler of a fault, and then expects signals and allocates.
#include <unistd.h>

#include <csetjmp>
#include <csignal>

#include "allocate.h"

namespace {

sigjmp_buf g_back;
volatile std::sig_atomic_t g_had_signal = 0;
bool g_faults = false;

}  // namespace

// The shim calls this as it meets a new stack.
extern "C" int pthread_setcancelstate(int /*state*/, int* before) {
  if (before != nullptr) *before = 0;
  if (g_faults) std::raise(SIGSEGV);
  return 0;
}

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp, bugprone-signal-handler)
int main() {
  std::signal(SIGSEGV, [](int /*number*/) {
    g_faults = false;
    siglongjmp(g_back, 1);
  });
  std::signal(SIGUSR1, [](int /*number*/) { g_had_signal = 1; });
  AllocateInPool(Expect("cuda:0", 3));
  if (sigsetjmp(g_back, 1) == 0) {
    g_faults = true;
    vramtrace_mark("interrupted");
    g_faults = false;
  }
  std::raise(SIGUSR1);
  Must(g_had_signal != 1);
  AllocateInPool(Expect("cuda:0", 5));
  return 0;
}
// NOLINTEND(modernize-avoid-setjmp-longjmp, bugprone-signal-handler)
