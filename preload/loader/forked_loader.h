// Keeps the loader usable in the child of a fork that other threads did not wait for.
#pragma once

namespace vramtrace::shim {

// To be called once, before any other library registers handlers for fork.
void RepairLoaderInChildren();

// dlopen for the shim's own needs. A fork waits for it. It gives null in a child that was forked
// while the program was loading or unloading a library, where the loader would abort.
void* OpenPrivately(const char* library);

}  // namespace vramtrace::shim
