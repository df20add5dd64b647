// Interns Python code objects by address.
#pragma once

#include <cstdint>

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// The id of a code object that is running on this thread, or 0 if it cannot be published.
uint32_t InternCode(const PythonRuntime& python, const void* code);

// Changes whenever an interned address may have come to mean another code object.
uint64_t CodeGeneration();

}  // namespace vramtrace::shim
