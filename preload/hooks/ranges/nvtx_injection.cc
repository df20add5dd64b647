// Makes NVTX load the shim as its tool and call Attach(), through the hooks of getenv and dlsym.
#include <dlfcn.h>
#include <link.h>

#include "base/system.h"
#include "hooks/ranges/nvtx.h"
#include "hooks/ranges/owner.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "recorder/config.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::nvtx {
namespace {

constexpr const char* kToolVariable = "NVTX_INJECTION64_PATH";
constexpr const char* kEntryPoint = "InitializeInjectionNvtx2";
constexpr const char* kPreloadedEntryPoint = "InitializeInjectionNvtx2Preinject";

constinit LibcFunction<char*(const char*)> g_real_getenv("getenv");

// Each library has its own copy of NVTX, so the caller tells whose ranges these would be.
bool WantsRangesOf(const void* caller) {
  Initialize();
  return config().ranges && OpensUsersRanges(caller);
}

[[gnu::noinline]] const char* PathOfShimFor(const void* caller) {
  if (!WantsRangesOf(caller) || AnyDefinition(kPreloadedEntryPoint) != nullptr) return nullptr;
  // A tool may read the variable to see whether another tool is set, before it sets itself. It must
  // find the variable unset.
  bool is_tool = false;
  VisitModuleAt(caller, [&is_tool](const ElfModule& module) {
    is_tool = module.tables().Definition(kEntryPoint) != nullptr;
  });
  const char* path = nullptr;
  VisitModuleAt(&g_real_getenv, [&path](const ElfModule& module) { path = module.name(); });
  return is_tool ? nullptr : path;
}

}  // namespace

bool IsEntryPoint(const char* symbol) {
  return SameText(symbol, kEntryPoint) || SameText(symbol, kPreloadedEntryPoint);
}

// The shim exports no entry point, since that would hide a real tool's. So a look-up in the shim
// fails, and is answered here.
void* WrapEntryPoint(void* library, void* found, const void* caller) {
  const bool is_shim = library != RTLD_DEFAULT && library != RTLD_NEXT &&
                       InShim(static_cast<const link_map*>(library)->l_ld);
  if (!is_shim) return WantsRangesOf(caller) ? Thunks<Attach>::For(found) : found;
  dlerror();
  return Thunks<Attach>::ForNothing();
}

VRAMTRACE_EXPORT char* getenv(const char* name) noexcept {
  char* value = g_real_getenv.get()(name);
  if (value != nullptr || !SameText(name, kToolVariable)) return value;
  return const_cast<char*>(PathOfShimFor(__builtin_return_address(0)));
}

}  // namespace vramtrace::shim::nvtx
