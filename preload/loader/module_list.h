// The loader's list of modules, without waiting for the program.
//
// dl_iterate_phdr holds the list's lock while it calls back, and a callback may allocate, or wait
// for a thread that does. So while one of the program's runs, the shim's other threads read a copy
// of the list. The callback's thread keeps the lock until they have finished, so no module goes.
//
// That lock has no public name; it is recognised by what dl_iterate_phdr does to it.
#pragma once

#include "loader/elf_module.h"

namespace vramtrace::shim {

// dl_iterate_phdr, for the program. IterateModules is the shim's own.
int IterateModulesForProgram(ModuleCallback* callback, void* data);

// dlopen needs the list's lock. For a moment, this keeps the program's callbacks from taking it.
class CallbackPause {
 public:
  CallbackPause();
  ~CallbackPause();
  CallbackPause(const CallbackPause&) = delete;
  CallbackPause& operator=(const CallbackPause&) = delete;

  // False if one is running and does not return, perhaps because it waits for this thread.
  explicit operator bool() const { return is_free_; }

 private:
  bool is_free_ = true;
};

// For a forked child. glibc frees two of the loader's three locks there, and forgets this one.
// `unmapped` is the loader's name for a module that the fork caught between its unmapping and its
// removal from the list, or null.
void RepairModuleList(const char* unmapped);

}  // namespace vramtrace::shim
