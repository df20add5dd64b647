// TensorFlow exports its allocator's methods, and the functions that run operations.
#pragma once

#include "loader/thunk.h"

namespace vramtrace::shim::xla {

// If `symbol` is a hooked C function of TensorFlow's, returns the function that wraps dlsym's
// result for it, and otherwise null. Calls nothing in libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::xla
