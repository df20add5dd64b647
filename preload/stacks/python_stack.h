// Python stacks, read without the GIL. Only the calling thread's frames are touched, and those
// cannot change while it is in a hook.
#pragma once

#include <cstdint>

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// The id of this thread's Python stack, or 0. Use it in a Recording, while Python is running.
uint32_t CapturePythonStack(const PythonRuntime& python);

// A thread that works for another has that one's stack beneath its own frames.
uint32_t InheritedPythonStack();
void InheritPythonStack(uint32_t stack);

}  // namespace vramtrace::shim
