// The hooks of ggml's buffers. A buffer is a segment, and the tensors in it are a pool's blocks.
#pragma once

namespace vramtrace::shim::ggml {

using Wrap = void*(void* real);

// If `symbol` is a hooked function of ggml's, returns the function that wraps dlsym's result for
// it, and otherwise null. Calls nothing in libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::ggml
