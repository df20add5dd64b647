// Whether Python's cycle collector is at work. That tells garbage from what the program lets go of.
#pragma once

#include "stacks/python_runtime.h"

namespace vramtrace::shim {

// Of the main interpreter. Use it while Python is running. False if it cannot be told.
bool IsCollecting(const PythonRuntime& python);

// Where the collector's state says so, just after its lists of objects. Null if it was not found.
const int* CollectingFlag(const PythonRuntime& python);

}  // namespace vramtrace::shim
