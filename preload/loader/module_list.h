// Lets the shim walk the loader's list of modules without waiting for the program, which could
// deadlock.
//
// dl_iterate_phdr holds the list's lock while it calls back, and a callback may allocate, or wait
// for a thread that does. So while one of the program's callbacks runs, hooks on other threads read
// a copy of the list. The callback's thread keeps the lock until they have finished, so no module
// is unloaded under them.
//
// That lock has no public name; it is recognised by what dl_iterate_phdr does to it.
#pragma once

#include "loader/elf_module.h"

namespace vramtrace::shim {

// dl_iterate_phdr as the program gets it. The shim itself uses IterateModules.
int IterateModulesForProgram(ModuleCallback* callback, void* data);

// Briefly keeps the program's dl_iterate_phdr calls from starting, so that the shim's own dlopen
// can get the list's lock.
class CallbackPause {
 public:
  CallbackPause();
  ~CallbackPause();
  CallbackPause(const CallbackPause&) = delete;
  CallbackPause& operator=(const CallbackPause&) = delete;

  // False if a callback is already running and does not return, perhaps because it waits for this
  // thread.
  explicit operator bool() const { return is_free_; }

 private:
  bool is_free_ = true;
};

// Resets the list's lock in a forked child. glibc resets two of the loader's three locks there, but
// not this one. `unmapped` is the loader's name for a module that the fork caught between its
// unmapping and its removal from the list, or null.
void RepairModuleList(const char* unmapped);

}  // namespace vramtrace::shim
