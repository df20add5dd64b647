// Wraps the program's signal handlers, for two reasons: to defer a signal that arrives during the
// shim's own work (see base/signal_hold.h), and to tell the launcher of signals that the program
// has had. The shim handles no signal that the program does not, and the program reads back the
// handlers and flags that it set.
//
// Each handler has a thunk of its own. So a program that reads a thunk back without going through
// these hooks can call it or install it again, and it still runs that handler.
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "base/readable.h"
#include "base/signal_hold.h"
#include "base/system.h"
#include "loader/real_function.h"
#include "loader/thunk.h"
#include "protocol/signal_receipt.h"
#include "recorder/config.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

using Action = struct sigaction;

constinit LibcFunction<int(int, const Action*, Action*)> g_sigaction("sigaction");
constinit LibcFunction<sighandler_t(int, sighandler_t)> g_signal("signal");
constinit LibcFunction<sighandler_t(int, sighandler_t)> g_sysv_signal("__sysv_signal");
constinit LibcFunction<int(const sigset_t*, int*)> g_sigwait("sigwait");
constinit LibcFunction<int(const sigset_t*, siginfo_t*, const timespec*)> g_wait("sigtimedwait");

// The signals that can be deferred. Faults cannot. Nor can SIGABRT, since abort() ends the process
// if its handler returns. glibc keeps the first two real-time signals for itself.
constexpr uint64_t kDeferrable =
    ~(kFaultSignals | SignalBit(SIGABRT) | SignalBit(__SIGRTMIN) | SignalBit(__SIGRTMIN + 1));

bool IsDeferrable(int number) {
  return number > 0 && number < NSIG && (kDeferrable & SignalBit(number)) != 0;
}

bool IsLaunchersChild() { return config().launcher != 0 && config().launcher == getppid(); }

// Tells the launcher of a signal that a third process sent. See protocol/signal_receipt.h.
void SendReceipt(const siginfo_t& info) {
  const bool was_sent = info.si_code == SI_USER || info.si_code == SI_QUEUE;
  if (!was_sent || info.si_pid == config().launcher || info.si_pid == getpid()) return;
  // Receipts go as a real-time signal, since pending ordinary signals merge. But those that a
  // stopped launcher leaves queued count against a limit that all the user's processes share, so
  // only the first ones do.
  constexpr uint64_t kMostQueued = 1024;
  static constinit std::atomic<uint64_t> sent = 0;
  sigqueue(config().launcher, sent++ < kMostQueued ? SIGRTMIN : SIGURG,
           {.sival_int = protocol::ReceiptFor(info.si_signo)});
}

// Defers a signal: sends it to this thread again, and keeps it blocked until the SignalHold ends.
// Returns false if it cannot be sent.
[[gnu::noinline]] bool Defer(int number, siginfo_t* info, ucontext_t* context, void* thunk) {
  uint64_t in_handler = 0;
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kDeferrable, &in_handler, sizeof(in_handler));
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &in_handler, nullptr, sizeof(in_handler));
    return false;
  }
  // When this handler returns, the kernel restores the mask from the context, so the signals are
  // blocked there.
  uint64_t mask = 0;
  std::memcpy(&mask, &context->uc_sigmask, sizeof(mask));
  SignalHold::UnblockAtEnd(kDeferrable & ~mask);
  mask |= kDeferrable;
  std::memcpy(&context->uc_sigmask, &mask, sizeof(mask));

  // With SA_RESETHAND the kernel has just removed the handler, which has not run yet. So it is
  // installed again.
  Action now{};
  g_sigaction.get()(number, nullptr, &now);
  if ((now.sa_flags & SA_RESETHAND) != 0 && now.sa_handler == SIG_DFL) {
    now.sa_handler = reinterpret_cast<sighandler_t>(thunk);
    now.sa_flags |= SA_SIGINFO;
    g_sigaction.get()(number, &now, nullptr);
  }
  return true;
}

template <bool kTakesInfo>
void Handle(Original handler, int number, siginfo_t* info, void* context);

// Every thunk is installed with SA_SIGINFO. There are two sets of thunks, to remember whether the
// program gave that flag too.
template <bool kTakesInfo>
using Handlers = Thunks<Handle<kTakesInfo>, 32>;

// The handler is a tail call, so a profiler finds the frames that it expects.
template <bool kTakesInfo>
void Handle(Original handler, int number, siginfo_t* info, void* context) {
  {
    const KeepErrno keep_errno;
    if (SignalHold::is_on() && Defer(number, info, static_cast<ucontext_t*>(context),
                                     Handlers<kTakesInfo>::For(handler.function))) {
      return;
    }
    // `info` may be garbage: another handler can chain to this one with the signal's number alone.
    if (IsLaunchersChild() && IsReadable(reinterpret_cast<uintptr_t>(info))) SendReceipt(*info);
  }
  handler.Call<void>(number, info, context);
}

// Turns an installed action back into the one that the program gave.
void TakeOutThunk(Action& action) {
  void* installed = reinterpret_cast<void*>(action.sa_handler);
  if (void* plain = Handlers<false>::OriginalOf(installed)) {
    action.sa_handler = reinterpret_cast<sighandler_t>(plain);
    action.sa_flags &= ~SA_SIGINFO;
  } else if (void* with_info = Handlers<true>::OriginalOf(installed)) {
    action.sa_handler = reinterpret_cast<sighandler_t>(with_info);
  }
}

// Replaces the action's handler by its thunk. Returns whether the action has changed.
bool PutInThunk(Action& action) {
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return false;
  void* handler = reinterpret_cast<void*>(action.sa_handler);
  void* thunk = (action.sa_flags & SA_SIGINFO) != 0 ? Handlers<true>::For(handler)
                                                    : Handlers<false>::For(handler);
  if (!InShim(thunk)) return false;
  action.sa_handler = reinterpret_cast<sighandler_t>(thunk);
  action.sa_flags |= SA_SIGINFO;
  return true;
}

// Serves signal() and its variants. Only libc knows which flags `install` sets, so it installs the
// handler first, and the thunk replaces that afterwards.
sighandler_t Install(sighandler_t (*install)(int, sighandler_t), int number, sighandler_t handler) {
  Action before{};
  before.sa_handler = install(number, handler);
  if (before.sa_handler == SIG_ERR || !IsDeferrable(number)) return before.sa_handler;
  if (Action now{}; g_sigaction.get()(number, nullptr, &now) == 0 && PutInThunk(now)) {
    g_sigaction.get()(number, &now, nullptr);
  }
  TakeOutThunk(before);
  return before.sa_handler;
}

int Wait(const sigset_t* signals, siginfo_t* info, const timespec* timeout) {
  siginfo_t ours;
  if (info == nullptr) info = &ours;
  const int number = g_wait.get()(signals, info, timeout);
  const KeepErrno keep_errno;
  if (number > 0 && IsLaunchersChild()) SendReceipt(*info);
  return number;
}

}  // namespace

// Parameters are named as in libc's headers.
VRAMTRACE_EXPORT int sigaction(int sig, const Action* act, Action* oact) noexcept {
  Action ours;
  if (act != nullptr && IsDeferrable(sig)) {
    PutInThunk(ours = *act);
    act = &ours;
  }
  const int result = g_sigaction.get()(sig, act, oact);
  if (result == 0 && oact != nullptr) TakeOutThunk(*oact);
  return result;
}

VRAMTRACE_EXPORT sighandler_t signal(int sig, sighandler_t handler) noexcept {
  return Install(g_signal.get(), sig, handler);
}

// In strict ISO C, a call of signal() compiles to this function.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
VRAMTRACE_EXPORT sighandler_t __sysv_signal(int sig, sighandler_t handler) noexcept {
  return Install(g_sysv_signal.get(), sig, handler);
}

VRAMTRACE_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  return Wait(set, info, timeout);
}

VRAMTRACE_EXPORT int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  return Wait(set, info, nullptr);
}

VRAMTRACE_EXPORT int sigwait(const sigset_t* set, int* sig) {
  if (!IsLaunchersChild()) return g_sigwait.get()(set, sig);
  int number = 0;
  while ((number = Wait(set, nullptr, nullptr)) < 0) {
    if (errno != EINTR) return errno;
  }
  *sig = number;
  return 0;
}

// The hooks of longjmp. A jump during a SignalHold comes from a handler that has no thunk, such as
// that of a fault. It leaves the shim for good, so the shim's locks are released first.
#define VRAMTRACE_JUMP_HOOK(name, symbol)                         \
  VRAMTRACE_EXPORT void name(void* place, int value) asm(symbol); \
  void name(void* place, int value) {                             \
    static constinit LibcFunction<void(void*, int)> real(symbol); \
    if (SignalHold::is_on()) Recording::Abandon();                \
    real.get()(place, value);                                     \
  }

VRAMTRACE_JUMP_HOOK(LongJump, "longjmp")
VRAMTRACE_JUMP_HOOK(LongJumpWithoutMask, "_longjmp")
VRAMTRACE_JUMP_HOOK(LongJumpWithMask, "siglongjmp")
VRAMTRACE_JUMP_HOOK(CheckedLongJump, "__longjmp_chk")

}  // namespace vramtrace::shim
