// JAX's plugin for a GPU exports one function, GetPjrtApi. So its allocator is hooked in its
// virtual table, when that function is looked up.
#pragma once

namespace vramtrace::shim::xla {

inline constexpr const char* kPluginEntryPoint = "GetPjrtApi";

// Takes dlsym's result for that symbol, and returns what the program is to get.
void* HookPlugin(void* entry_point);

}  // namespace vramtrace::shim::xla
