// Captures the calling thread's Python stack, without the GIL. Only that thread's frames are read,
// and those cannot change while it is in a hook.
#pragma once

#include <cstdint>

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// The id of this thread's Python stack, or 0. Use it in a Recording, while Python is running.
uint32_t CapturePythonStack(const PythonRuntime& python);

// A thread that works for another, as autograd's do, can be given that thread's stack. Its own
// frames are then put on top of it.
uint32_t InheritedPythonStack();
void InheritPythonStack(uint32_t stack);

}  // namespace vramtrace::shim
