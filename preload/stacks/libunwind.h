// Opens libunwind at run time, with local scope. If the shim linked it, it would take over the
// unwinding of the program's exceptions.
#pragma once

#define UNW_LOCAL_ONLY
#include <libunwind.h>

namespace vramtrace::shim {

struct Libunwind {
  int (*get_context)(unw_context_t*);  // Null on aarch64, where unw_getcontext is a macro.
  decltype(&unw_init_local) init;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  decltype(&unw_get_save_loc) get_save_location;
  decltype(&unw_is_signal_frame) is_signal_frame;
  decltype(&unw_flush_cache) flush_cache;
  unw_addr_space_t* address_space;
};

// Both return null if libunwind is missing, or cannot be loaded just now. LoadLibunwind may call
// dlopen; LoadedLibunwind never does.
const Libunwind* LoadLibunwind();
const Libunwind* LoadedLibunwind();

}  // namespace vramtrace::shim
