// CuPy's pools call the MemoryHooks that a thread has entered. The shim makes them call one of its
// own on every thread, beside the program's, which does not see it.
#pragma once

namespace vramtrace::shim::cupy {

// Call this before each dlsym. CuPy goes on importing its extensions once its pools are there.
void HookBeforeImport(void* handle, const char* symbol);

// Does nothing until CuPy's pools and arrays have been imported, or if it has been done. Nor
// without the GIL.
void HookPools();

}  // namespace vramtrace::shim::cupy
