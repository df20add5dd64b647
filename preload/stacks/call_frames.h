// What a processor's calls leave on the stack.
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
  unw_word_t ip_saved_at = 0;  // Only where that is not fixed; 0 if it is no ordinary call's.
};

// Returns 0 unless the frame's value of that register is in memory.
unw_word_t SavedAt(const Libunwind& libunwind, unw_cursor_t& cursor, int number);
Registers ReadCommonRegisters(const Libunwind& libunwind, unw_cursor_t& cursor, int fp_number);

// The rest is each processor's own.

Registers ReadRegisters(const Libunwind& libunwind, unw_cursor_t& cursor);

// Adds the words that lead from `frame` to `caller`. False if it is not an ordinary call.
bool AddWords(uintptr_t anchor, const Registers& frame, const Registers& caller, Unwound& result);

// Goes on from the last frame that libunwind reached, if there is another way. False if the words
// no longer prove the stack.
bool FinishStack(uintptr_t anchor, const Registers& last, Unwound& result);

// Whether FinishStack can do it all.
extern constinit const bool kUnwindsWithoutTables;

}  // namespace vramtrace::shim
