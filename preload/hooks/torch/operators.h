// For --ops: registers the shim as an observer of PyTorch's operators.
#pragma once

namespace vramtrace::shim::torch {

// Call this with each symbol that the program looks up with dlsym. It acts on the one by which
// Python initialises PyTorch, so the observer is in place before any operator runs.
void WatchOperatorsBefore(const char* symbol);

}  // namespace vramtrace::shim::torch
