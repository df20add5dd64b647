// Keeps the dynamic loader usable in a forked child, when another thread was inside the loader at
// the moment of the fork.
#pragma once

namespace vramtrace::shim {

// Registers fork handlers. Call it once, before any other library registers its own.
void RepairLoaderInChildren();

// dlopen for the libraries that the shim itself needs. A fork on another thread waits for it. It
// returns null in a child that was forked while the program was loading or unloading a library,
// because the loader would abort there.
void* OpenPrivately(const char* library);

}  // namespace vramtrace::shim
