#include "stacks/call_frames.h"

namespace vramtrace::shim {

constinit const bool kUnwindsWithoutTables = false;

Registers ReadRegisters(const Libunwind& libunwind, unw_cursor_t& cursor) {
  return ReadCommonRegisters(libunwind, cursor, UNW_X86_64_RBP);
}

bool AddWords(uintptr_t anchor, const Registers& frame, const Registers& caller, Unwound& result) {
  constexpr uintptr_t kWord = sizeof(uintptr_t);
  if (caller.sp <= frame.sp || WordAt(caller.sp - kWord) != caller.ip) return false;

  // With alloca, a frame's size varies, and stale return addresses can survive inside it. Its frame
  // pointer tells the sizes apart.
  if (frame.fp >= frame.sp && frame.fp < caller.sp && frame.sp > anchor) {
    if (frame.fp_saved_at < anchor) return false;
    result.AddWord(frame.fp_saved_at);
    // A frame that realigns the stack keeps its caller's stack pointer among its saved registers.
    constexpr uintptr_t kSavedRegisters = 6;
    for (uintptr_t i = 1; caller.sp != frame.fp + 2 * kWord && i <= kSavedRegisters; ++i) {
      const uintptr_t address = frame.fp - i * kWord;
      if (address >= frame.sp && WordAt(address) == caller.sp) {
        result.AddWord(address);
        break;
      }
    }
  }
  result.AddWord(caller.sp - kWord);
  return true;
}

bool FinishStack(uintptr_t /*anchor*/, const Registers& /*last*/, Unwound& /*result*/) {
  return true;
}

}  // namespace vramtrace::shim
