// Metal's entry points on Linux, where only the tests' stand-in for Metal defines them. The shim
// exports them all the same, so that the hooks that run on a Mac can be tested on Linux.
#pragma once

#include "loader/thunk.h"

namespace vramtrace::shim::metal {

// If `symbol` is one of Metal's entry points, returns the function that wraps dlsym's result for
// it, and otherwise null. Calls nothing in libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::metal
