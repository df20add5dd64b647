// The part of real_function.h that macOS needs. dyld does not apply the shim's interposers to the
// shim's own calls, so a hook there simply calls the real function by name.
#include <dlfcn.h>

#include "base/system.h"
#include "loader/real_function.h"

namespace vramtrace::shim {
namespace {

void* FindInScope(void* scope, const char* name) {
  const KeepErrno keep_errno;
  void* found = dlsym(scope, name);
  if (found == nullptr) dlerror();
  return found;
}

}  // namespace

constinit std::atomic<uint64_t> g_unload_count = 0;

// Nothing to catch up with: dyld reports an unload before it frees the addresses.
void CountUnloads() {}

bool IsLate() { return false; }

void* NextInLibc(const char* name) { return FindInScope(RTLD_NEXT, name); }

void* AnyDefinition(const char* name) { return FindInScope(RTLD_DEFAULT, name); }

}  // namespace vramtrace::shim
