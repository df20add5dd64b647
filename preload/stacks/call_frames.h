// The processor-specific part of unwinding on Linux: which stack words each call leaves behind.
// StackCache compares those words to recognise a stack without unwinding it again.
#pragma once

#include <cstdint>

#include "stacks/libunwind.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim {

// What libunwind knows of one frame.
struct Registers {
  unw_word_t ip = 0;
  unw_word_t sp = 0;
  unw_word_t fp = 0;
  unw_word_t fp_saved_at = 0;
  // Where the return address is saved, on aarch64 only. 0 if the frame was not left by an ordinary
  // call.
  unw_word_t ip_saved_at = 0;
};

// The address at which the frame's value of that register is saved, or 0 if it is not in memory.
unw_word_t SavedAt(const Libunwind& libunwind, unw_cursor_t& cursor, int number);
Registers ReadCommonRegisters(const Libunwind& libunwind, unw_cursor_t& cursor, int fp_number);

// Each processor has its own definition of everything below.

Registers ReadRegisters(const Libunwind& libunwind, unw_cursor_t& cursor);

// Adds to `result` the stack words that lead from `frame` to `caller`. Returns false if the step is
// not an ordinary call, as at a signal handler.
bool AddWords(uintptr_t anchor, const Registers& frame, const Registers& caller, Unwound& result);

// Continues from the last frame that libunwind reached, if the processor has another way to unwind.
// Returns false if the words no longer determine the stack, so that it must not be cached.
bool FinishStack(uintptr_t anchor, const Registers& last, Unwound& result);

// Whether FinishStack can unwind a whole stack when there is no libunwind.
extern constinit const bool kUnwindsWithoutTables;

}  // namespace vramtrace::shim
