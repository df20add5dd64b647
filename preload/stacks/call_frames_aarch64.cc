// On aarch64, a call leaves its return address in a register. The callee saves it anywhere in its
// frame, and may sign it first with pointer authentication.
#include "base/readable.h"
#include "stacks/call_frames.h"
#include "stacks/frame_records.h"

namespace vramtrace::shim {

constinit const bool kUnwindsWithoutTables = true;

Registers ReadRegisters(const Libunwind& libunwind, unw_cursor_t& cursor) {
  Registers registers = ReadCommonRegisters(libunwind, cursor, UNW_AARCH64_X29);
  registers.ip = WithoutSignature(registers.ip);
  // A frame that a signal interrupted resumes at the saved program counter, and not at the saved
  // link register.
  if (IsReadable(registers.ip) && libunwind.is_signal_frame(&cursor) <= 0) {
    registers.ip_saved_at = SavedAt(libunwind, cursor, UNW_AARCH64_X30);
  }
  return registers;
}

bool AddWords(uintptr_t anchor, const Registers& frame, const Registers& caller, Unwound& result) {
  if (caller.ip_saved_at < frame.sp || caller.ip_saved_at >= caller.sp ||
      WithoutSignature(WordAt(caller.ip_saved_at)) != caller.ip) {
    return false;
  }
  // A frame of varying size is unwound through its frame pointer, so the stack depends on that word
  // too.
  if (frame.fp >= frame.sp && frame.fp < caller.sp && frame.sp > anchor) {
    if (frame.fp_saved_at < anchor) return false;
    result.AddWord(frame.fp_saved_at);
  }
  result.AddWord(caller.ip_saved_at);
  return true;
}

// Before 1.7, libunwind stops at a function that signs its return address. The rest of the stack is
// found through frame records, which compilers for aarch64 keep by default.
bool FinishStack(uintptr_t anchor, const Registers& last, Unwound& result) {
  if (result.depth == 0) return FollowFrameRecords(anchor, result);
  if (result.depth == kMaxNativeFrames) return true;
  const bool proved = last.fp_saved_at >= anchor;
  if (proved) result.AddWord(last.fp_saved_at);
  return (last.fp < last.sp || FollowFrameRecords(last.fp, result)) && proved;
}

}  // namespace vramtrace::shim
