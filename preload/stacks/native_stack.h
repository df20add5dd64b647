#pragma once

#include <cstdint>

namespace vramtrace::shim {

// The id of this thread's native stack, without the shim's own frames, or 0. Where there is no
// unwinder, the stack is `caller` alone. Use it in a Recording.
uint32_t CaptureNativeStack(const void* caller);

}  // namespace vramtrace::shim
