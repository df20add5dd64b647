// macOS has no side stack. Its unwinder recognises the thread's own stack by its bounds, and needs
// little room.
#include "base/side_stack.h"

namespace vramtrace::shim {

void CallOnSideStack(void (*function)(void*), void* argument) { function(argument); }

bool InSideStack(uintptr_t /*address*/) { return false; }

}  // namespace vramtrace::shim
