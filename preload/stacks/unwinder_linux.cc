#include "base/side_stack.h"
#include "loader/real_function.h"
#include "stacks/call_frames.h"
#include "stacks/libunwind.h"
#include "stacks/unwinder.h"

namespace vramtrace::shim {
namespace {

// The cursor is good for as long as the frame that this is inlined into.
[[gnu::always_inline]] inline bool StartHere(const Libunwind& libunwind, unw_cursor_t& cursor) {
  static unw_context_t context;
  static uint64_t unloads_seen = 0;
  if (unloads_seen != g_unload_count) {
    unloads_seen = g_unload_count;
    libunwind.flush_cache(*libunwind.address_space, 0, 0);
  }
#ifdef __x86_64__
  const int status = libunwind.get_context(&context);
#else
  const int status = unw_getcontext(&context);
#endif
  return status == 0 && libunwind.init(&cursor, &context) == 0;
}

}  // namespace

unw_word_t SavedAt(const Libunwind& libunwind, unw_cursor_t& cursor, int number) {
  unw_save_loc_t location{};
  libunwind.get_save_location(&cursor, number, &location);
  return location.type == UNW_SLT_MEMORY ? location.u.addr : 0;
}

Registers ReadCommonRegisters(const Libunwind& libunwind, unw_cursor_t& cursor, int fp_number) {
  Registers registers;
  libunwind.get_register(&cursor, UNW_REG_IP, &registers.ip);
  libunwind.get_register(&cursor, UNW_REG_SP, &registers.sp);
  libunwind.get_register(&cursor, fp_number, &registers.fp);
  registers.fp_saved_at = SavedAt(libunwind, cursor, fp_number);
  return registers;
}

bool LoadUnwinder() { return LoadLibunwind() != nullptr || kUnwindsWithoutTables; }

void Unwind(const void* anchor, Unwound& result) {
  static unw_cursor_t cursor;
  result.Clear();
  const auto anchor_address = reinterpret_cast<uintptr_t>(anchor);
  bool ordinary = true;
  Registers frame;
  const Libunwind* libunwind = LoadedLibunwind();
  if (libunwind != nullptr && StartHere(*libunwind, cursor)) {
    frame = ReadRegisters(*libunwind, cursor);
    while (result.depth < kMaxNativeFrames && libunwind->step(&cursor) > 0) {
      const Registers caller = ReadRegisters(*libunwind, cursor);
      // On aarch64, libunwind gives a frame again when it cannot read its table.
      if (caller.ip == 0 || (caller.ip == frame.ip && caller.sp == frame.sp)) break;
      if ((caller.sp > anchor_address && !InSideStack(caller.sp)) || result.depth > 0) {
        if (ordinary && !AddWords(anchor_address, frame, caller, result)) {
          ordinary = false;
          result.ordinary_depth = result.depth;
        }
        result.AddAddress(caller.ip - 1);
      }
      frame = caller;
    }
  }
  if (!FinishStack(anchor_address, frame, result) || !ordinary) result.word_count = 0;
}

}  // namespace vramtrace::shim
