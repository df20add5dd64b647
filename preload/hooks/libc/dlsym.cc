// The hooks of dlsym and dlvsym. For a function that the shim hooks, they return a wrapper around
// the real one. If there is no real one, they fail as they would without the shim, and do not
// return its export.
#include <dlfcn.h>

#include "base/system.h"
#include "hooks/cupy/memory_hook.h"
#include "hooks/ggml/buffers.h"
#include "hooks/gpu/hook_table.h"
#include "hooks/libc/deep_binding.h"
#include "hooks/metal/entries_linux.h"
#include "hooks/ranges/nvtx.h"
#include "hooks/ranges/roctx.h"
#include "hooks/torch/operators.h"
#include "hooks/xla/jax.h"
#include "hooks/xla/tensorflow.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "loader/trampoline.h"
#include "vramtrace.h"

namespace vramtrace::shim {

extern "C" const vramtrace_hook_table vramtrace_hooks;

namespace {

// Searches the calling library and its dependencies. RTLD_DEFAULT includes those for a library that
// was loaded with RTLD_LOCAL.
template <typename Find>
void* FindInScopeOf(const void* caller, Find find) {
  const char* path = "";
  VisitModuleAt(caller, [&](const ElfModule& module) { path = module.name(); });
  void* library = *path == '\0' ? nullptr : g_real_dlopen.get()(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* found = find(library);
  g_real_dlclose.get()(library);
  return InShim(found) ? nullptr : found;
}

// The function that wraps dlsym's result for the symbol, or null.
Wrap* WrapperFor(const char* symbol) {
  if (SameText(symbol, xla::kPluginEntryPoint)) return xla::HookPlugin;
  for (const auto find :
       {metal::WrapperFor, roctx::WrapperFor, ggml::WrapperFor, xla::WrapperFor}) {
    if (auto* wrap = find(symbol)) return wrap;
  }
  return nullptr;
}

template <typename Find>
void* LookUp(void* handle, const char* symbol, const void* caller, Find find) {
  void* found = find(handle);
  if (InShim(found)) found = find(RTLD_NEXT);
  if (found == nullptr && handle == RTLD_DEFAULT) {
    found = FindInScopeOf(caller, find);
    // Failing once more leaves the message that dlerror should give.
    if (found == nullptr) found = find(RTLD_NEXT);
  }
  if (auto* wrap = WrapperFor(symbol)) return wrap(found);
  if (nvtx::IsEntryPoint(symbol)) return nvtx::WrapEntryPoint(handle, found, caller);
  const HookRow* row = FindHook(symbol);
  return row == nullptr ? found : row->Wrap(found);
}

void* LookUpHookedSymbol(void* handle, const char* symbol) {
  return LookUp(handle, symbol, __builtin_return_address(0),
                [symbol](void* scope) { return g_real_dlsym.get()(scope, symbol); });
}

void* LookUpHookedVersion(void* handle, const char* symbol, const char* version) {
  return LookUp(handle, symbol, __builtin_return_address(0),
                [=](void* scope) { return g_real_dlvsym.get()(scope, symbol, version); });
}

// Answers the dlsym that vramtrace.h makes on its first call, without entering the loader. A signal
// handler that left the loader by longjmp would leave it locked.
const void* FindHeadersHooks(void* /*handle*/, const char* /*symbol*/) { return &vramtrace_hooks; }

}  // namespace

extern "C" [[gnu::used]] void* ChooseDlsym(void* handle, const char* symbol) {
  if (handle == RTLD_DEFAULT && symbol != nullptr && SameText(symbol, "vramtrace_hooks")) {
    return reinterpret_cast<void*>(FindHeadersHooks);
  }
  FollowUpLoads();
  if (symbol != nullptr) {
    torch::WatchOperatorsBefore(symbol);
    cupy::HookBeforeImport(handle, symbol);
  }
  bool ours = symbol != nullptr && (FindHook(symbol) != nullptr || IsCxxHook(symbol) ||
                                    WrapperFor(symbol) != nullptr || nvtx::IsEntryPoint(symbol));
  // RTLD_NEXT comes from another interposer, and gets the loader's own answer. The exception is a
  // function that only the shim defines, whose export must stay hidden.
  if (ours && handle == RTLD_NEXT) ours = AnyDefinition(symbol) == nullptr;
  return reinterpret_cast<void*>(ours ? LookUpHookedSymbol : g_real_dlsym.get());
}

// dlsym for a library that was loaded with RTLD_DEEPBIND. Only the loader knows the search order of
// that library's scope, so those look-ups go straight to it.
extern "C" [[gnu::used]] void* ChooseDeepDlsym(void* handle, const char* symbol) {
  const bool own_scope = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  return own_scope ? reinterpret_cast<void*>(g_real_dlsym.get()) : ChooseDlsym(handle, symbol);
}

// The shim's exports have no version, so dlvsym never finds them. It finds the vendor's function,
// which must be wrapped.
extern "C" [[gnu::used]] void* ChooseDlvsym(void* handle, const char* symbol) {
  FollowUpLoads();
  const bool ours = handle != RTLD_NEXT && symbol != nullptr && FindHook(symbol) != nullptr;
  return reinterpret_cast<void*>(ours ? LookUpHookedVersion : g_real_dlvsym.get());
}

VRAMTRACE_TRAMPOLINE(dlsym, ChooseDlsym);
VRAMTRACE_TRAMPOLINE(dlvsym, ChooseDlvsym);
VRAMTRACE_TRAMPOLINE(DeepDlsym, ChooseDeepDlsym);

}  // namespace vramtrace::shim
