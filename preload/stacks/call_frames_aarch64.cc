// A call leaves its return address in a register. The callee saves that where it likes, and may
// sign it first.
#include "base/readable.h"
#include "stacks/call_frames.h"
#include "stacks/frame_records.h"

namespace vramtrace::shim {

constinit const bool kUnwindsWithoutTables = true;

Registers ReadRegisters(const Libunwind& libunwind, unw_cursor_t& cursor) {
  Registers registers = ReadCommonRegisters(libunwind, cursor, UNW_AARCH64_X29);
  registers.ip = WithoutSignature(registers.ip);
  // A signal resumes its frame from a word that is not the link register's.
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
  // A frame whose size varies is measured from its frame pointer.
  if (frame.fp >= frame.sp && frame.fp < caller.sp && frame.sp > anchor) {
    if (frame.fp_saved_at < anchor) return false;
    result.AddWord(frame.fp_saved_at);
  }
  result.AddWord(caller.ip_saved_at);
  return true;
}

// Before 1.7, libunwind stops at a function that signs its return address. Compilers for this
// processor keep frame records unless they are told not to.
bool FinishStack(uintptr_t anchor, const Registers& last, Unwound& result) {
  if (result.depth == 0) return FollowFrameRecords(anchor, result);
  if (result.depth == kMaxNativeFrames) return true;
  const bool proved = last.fp_saved_at >= anchor;
  if (proved) result.AddWord(last.fp_saved_at);
  return (last.fp < last.sp || FollowFrameRecords(last.fp, result)) && proved;
}

}  // namespace vramtrace::shim
