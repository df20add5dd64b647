#pragma once

namespace vramtrace::shim::torch {

// With --ops, joins the observers of PyTorch's operators. It is told of each symbol that the
// program looks up, and acts on the one by which Python starts PyTorch, before any operator has
// run.
void WatchOperatorsBefore(const char* symbol);

}  // namespace vramtrace::shim::torch
