// The hooks that see libraries loaded and unloaded. The loader gets the program's flags and return
// address unchanged.
#include <dlfcn.h>

#include "base/system.h"
#include "hooks/libc/deep_binding.h"
#include "loader/module_list.h"
#include "loader/real_function.h"
#include "loader/trampoline.h"

namespace vramtrace::shim {
namespace {

constinit LibcFunction<void*(Lmid_t, const char*, int)> g_real_dlmopen("dlmopen");

}  // namespace

extern "C" [[gnu::used]] void* ChooseDlopen(const char* file, int flags) {
  FollowUpLoads();
  if ((flags & RTLD_DEEPBIND) != 0 && file != nullptr) ExpectDeepLoad(file);
  return reinterpret_cast<void*>(g_real_dlopen.get());
}

extern "C" [[gnu::used]] void* ChooseDlmopen(Lmid_t space, const char* file, int flags) {
  ChooseDlopen(file, space == LM_ID_BASE ? flags : 0);
  return reinterpret_cast<void*>(g_real_dlmopen.get());
}

VRAMTRACE_TRAMPOLINE(dlopen, ChooseDlopen);
VRAMTRACE_TRAMPOLINE(dlmopen, ChooseDlmopen);

VRAMTRACE_EXPORT int dlclose(void* handle) noexcept {
  FollowUpLoads();
  ++g_closes_under_way;
  const int result = g_real_dlclose.get()(handle);
  CountUnloads();
  --g_closes_under_way;
  return result;
}

VRAMTRACE_EXPORT int dl_iterate_phdr(ModuleCallback* callback, void* data) {
  return IterateModulesForProgram(callback, data);
}

}  // namespace vramtrace::shim
