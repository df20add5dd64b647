// Attaches the shim to NVTX as a tool. NVTX is a header-only library, so there is nothing to
// interpose. Instead, each copy of it calls getenv for the path of one tool's library, and lets
// that library's entry point fill its tables of functions.
//
// If no tool is set, the hook of getenv returns the shim's path, and the environment stays as it
// is. If another tool is set, its entry point is wrapped, and it still gets every call.
#pragma once

#include "hooks/ranges/nvtx_abi.h"
#include "loader/thunk.h"

namespace vramtrace::shim::nvtx {

// Whether the symbol is a tool's entry point. Calls nothing in libc.
bool IsEntryPoint(const char* symbol);

// What dlsym must return for an entry point, given what it `found` in `library`.
void* WrapEntryPoint(void* library, void* found, const void* caller);

// The shim's entry point, which fills NVTX's tables. `tool.function` is the other tool's entry
// point, or null.
int Attach(Original tool, GetTable* get_table);

}  // namespace vramtrace::shim::nvtx
