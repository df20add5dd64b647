#pragma once

#include <cstdint>

namespace vramtrace::shim {

// The id of this thread's native stack, without the shim's own frames, or 0. Where there is no
// unwinder, the stack is `caller` alone. Use it in a Recording.
uint32_t CaptureNativeStack(const void* caller);

// Whether the present hook was reached, through libraries alone, from another hook that will return
// to `its_caller`. It unwinds, which is slow.
bool IsServingHook(const void* its_caller);

}  // namespace vramtrace::shim
