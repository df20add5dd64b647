// ROCTX's marks and ranges. Tools listen inside its library, which gets every call.
#pragma once

namespace vramtrace::shim::roctx {

using Wrap = void*(void* real);

// What makes dlsym's answer for one of its functions; null for any other symbol. Calls nothing in
// libc.
Wrap* WrapperFor(const char* symbol);

}  // namespace vramtrace::shim::roctx
