#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/side_stack.h"
#include "base/signal_hold.h"
#include "base/system.h"

// Calls `function` with the stack pointer at `top`. It keeps a frame pointer, which leads unwinders
// back to the thread's own stack.
extern "C" void CallWithStack(void* argument, void (*function)(void*), char* top);

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .type CallWithStack, @function
CallWithStack:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size CallWithStack, . - CallWithStack
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .balign 4
  .type CallWithStack, %function
CallWithStack:
  .cfi_startproc
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_restore x29
  .cfi_restore x30
  .cfi_def_cfa sp, 0
  ret
  .cfi_endproc
  .size CallWithStack, . - CallWithStack
  .popsection
)");
#endif

namespace vramtrace::shim {
namespace {

constexpr size_t kStackBytes = size_t{512} << 10;
constexpr size_t kGuardBytes = size_t{64} << 10;

// Side stacks are used rarely, and mostly under the SlowLock, so only one is kept for reuse.
constinit std::atomic<char*> g_spare = nullptr;
constinit thread_local char* t_stack = nullptr;

// The signals that are blocked on the side stack. We may have been called from a handler on the
// program's alternate signal stack. The kernel would think that stack free, and start the next
// handler over the first one's frames. Two kinds stay unblocked: faults, and the internal signal by
// which glibc's setuid reaches every thread.
constexpr uint64_t kBlockedSignals = ~(kFaultSignals | SignalBit(__SIGRTMIN + 1));

char* TakeStack() {
  if (char* spare = g_spare.exchange(nullptr, std::memory_order_acquire)) return spare;
  const KeepErrno keep_errno;
  auto* stack = static_cast<char*>(MapZeroed(kStackBytes));
  if (stack != nullptr) mprotect(stack, kGuardBytes, PROT_NONE);
  return stack;
}

}  // namespace

void CallOnSideStack(void (*function)(void*), void* argument) {
  if (t_stack != nullptr) return function(argument);
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  // The raw system call takes a set of one word, where libc's sigset_t would take sixteen of the
  // caller's stack.
  uint64_t mask = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kBlockedSignals, &mask, sizeof(mask));
  t_stack = TakeStack();
  if (t_stack == nullptr) {
    function(argument);
  } else {
    CallWithStack(argument, function, t_stack + kStackBytes);
    if (char* other = g_spare.exchange(t_stack, std::memory_order_acq_rel)) {
      munmap(other, kStackBytes);
    }
    t_stack = nullptr;
  }
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof(mask));
  pthread_setcancelstate(cancel_state, nullptr);
}

bool InSideStack(uintptr_t address) {
  return t_stack != nullptr && address - reinterpret_cast<uintptr_t>(t_stack) <= kStackBytes;
}

}  // namespace vramtrace::shim
