// A shim that was opened late comes after libc and the vendors' libraries, so the loader binds
// nothing to it. Each module's imports are redirected instead.
#pragma once

namespace vramtrace::shim::late {

// Hooks every module. From then on HookNewModules does its work.
void HookAllModules();

// Hooks those that have been loaded since. It waits for the loader's lock, so call it only where
// the program is about to take that. In a shim that was preloaded, it calls nothing.
void HookNewModules();

}  // namespace vramtrace::shim::late
