// NVTX is a header, so there is nothing to interpose. Each copy of it asks getenv for one tool's
// library, and lets that library's entry point fill its tables of functions.
//
// With no tool, getenv names the shim; the environment stays as it is. With one, its entry point is
// wrapped, and it gets every call as it would have.
#pragma once

#include "hooks/ranges/nvtx_abi.h"
#include "loader/thunk.h"

namespace vramtrace::shim::nvtx {

// Calls nothing in libc.
bool IsEntryPoint(const char* symbol);

// What dlsym is to answer for one, given what it found in `library`.
void* WrapEntryPoint(void* library, void* found, const void* caller);

// Our entry point. `tool.function` is the other tool's, or null.
int Attach(Original tool, GetTable* get_table);

}  // namespace vramtrace::shim::nvtx
