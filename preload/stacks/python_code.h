// Interns Python code objects by address.
#pragma once

#include <cstdint>

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// The id of a code object that is running on this thread, or 0 if it cannot be published.
uint32_t InternCode(const PythonRuntime& python, const void* code);

// The same for a frame that stands for no Python code. `file` must be a literal.
uint32_t InternPseudoCode(const char* file, const char* function);

// InternCode sets it when it first meets the function in which IPython, as it exits, frees the
// user's variables. That comes before Python's own teardown.
inline constinit thread_local bool t_met_shell_cleanup = false;

// Changes whenever an interned address may have come to mean another code object.
uint64_t CodeGeneration();

}  // namespace vramtrace::shim
