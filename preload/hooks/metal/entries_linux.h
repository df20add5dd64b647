// On Linux, only a stand-in has Metal's functions. The shim exports them all the same, so that the
// hooks that run on a Mac can be run here.
#pragma once

namespace vramtrace::shim::metal {

using Wrap = void*(void* real);

// What makes dlsym's answer for one of them; null for any other symbol. Calls nothing in libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::metal
