// Captures the calling thread's native stack, and interns it as an id.
#pragma once

#include <cstdint>

namespace vramtrace::shim {

// The id of this thread's native stack, without the shim's own frames, or 0. If there is no
// unwinder, the stack is `caller` alone. Call it in a Recording.
uint32_t CaptureNativeStack(const void* caller);

// Whether the present hook was called, through libraries only, from another hook that will return
// to `its_caller`. This unwinds the stack, which is slow.
bool IsServingHook(const void* its_caller);

}  // namespace vramtrace::shim
