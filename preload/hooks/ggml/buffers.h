// The hooks of ggml's buffers. A buffer is a segment, and the tensors in it are a pool's blocks.
#pragma once

#include "loader/thunk.h"

namespace vramtrace::shim::ggml {

// If `symbol` is a hooked function of ggml's, returns the function that wraps dlsym's result for
// it, and otherwise null. Calls nothing in libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::ggml
