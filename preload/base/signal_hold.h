// Keeps the program's signal handlers out of the shim's own work, at no cost until a signal comes.
// A handler that called longjmp, threw or allocated there would leave a lock taken, a slot of the
// ring unfinished or a cache half written. During a hold, hooks/libc/signals.cc defers the signal,
// and it is delivered when the outermost hold ends.
//
// A hold must never span the program's code or a vendor's, which may not return.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>

namespace vramtrace::shim {

// A signal's bit in the kernel's signal set, which is one word.
constexpr uint64_t SignalBit(int number) { return uint64_t{1} << (number - 1); }

// The signals that an instruction raises. They cannot be deferred.
inline constexpr uint64_t kFaultSignals = SignalBit(SIGSEGV) | SignalBit(SIGBUS) |
                                          SignalBit(SIGILL) | SignalBit(SIGFPE) |
                                          SignalBit(SIGTRAP) | SignalBit(SIGSYS);

class SignalHold {
 public:
  SignalHold() { Begin(); }
  ~SignalHold() { End(); }
  SignalHold(const SignalHold&) = delete;
  SignalHold& operator=(const SignalHold&) = delete;

  static void Begin() {
    ++t_depth_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  static void End() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (t_depth_ > 0) --t_depth_;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (t_blocked_ != 0 && t_depth_ == 0) [[unlikely]]
      Unblock();
  }

  // Ends every hold of a thread that leaves the shim by longjmp, which runs no destructors.
  static void EndAll() {
    t_depth_ = 0;
    End();
  }

  static bool is_on() { return t_depth_ != 0; }

  // Notes signals that were blocked to defer one, so that the end of the hold unblocks them.
  static void UnblockAtEnd(uint64_t signals) { t_blocked_ |= signals; }

 private:
  static void Unblock();

  static inline constinit thread_local uint32_t t_depth_ = 0;
  static inline constinit thread_local uint64_t t_blocked_ = 0;
};

}  // namespace vramtrace::shim
