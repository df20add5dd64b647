// Interns Python code objects by address.
#pragma once

#include <cstdint>

#include "recorder/definitions.h"
#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// The id of a code object that is running on this thread, or 0 if it cannot be published.
uint32_t InternCode(const PythonRuntime& python, const void* code);

// The id of a pseudo-frame's code, which stands for no Python code. `file` must be a literal, since
// its address is part of the key.
uint32_t InternPseudoCode(const char* file, const char* function);

// InternCode sets this when it first sees the function in which an exiting IPython frees the user's
// variables. Teardown is marked from there, since it comes before Python's own.
inline constinit thread_local bool t_saw_ipython_cleanup = false;

// A number that changes whenever an interned address may have been reused for another code object.
uint64_t CodeGeneration();

// Writes a str as UTF-8, as much of it as fits.
Bytes ReadString(const PythonLayout& layout, const void* string, std::span<std::byte> text);

}  // namespace vramtrace::shim
