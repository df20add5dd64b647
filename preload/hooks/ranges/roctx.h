// The hooks of ROCTX's marks and ranges. Other tools listen inside the ROCTX library, so every call
// is forwarded to it.
#pragma once

#include "loader/thunk.h"

namespace vramtrace::shim::roctx {

// If `symbol` is a hooked ROCTX function, returns the function that wraps dlsym's result for it,
// and otherwise null. Calls nothing in libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::roctx
