// Finds the line of a Python instruction. Python's own PyCode_Addr2Line reads a code object's table
// from its start each time, so over a long generated function its cost is quadratic.
#pragma once

#include <cstdint>

#include "stacks/python_layout.h"

namespace vramtrace::shim {

// `id` is the code object's, from InternCode, and `offset` is in bytes. Returns 0 for an
// instruction that has no line.
uint32_t LineOf(const PythonLayout& layout, const void* code, uint32_t id, int offset);

}  // namespace vramtrace::shim
