// dlsym hands out wrappers for the functions that we hook, and hides hooks that have no target.
//
// glibc takes the scope of RTLD_NEXT and RTLD_DEFAULT from the return address. The export is
// therefore a trampoline: it asks ChooseDlsym where to go, and jumps there with the caller's return
// address still in place.
#include <dlfcn.h>

#include "base/system.h"
#include "hooks/hook_table.h"
#include "hooks/metal_linux.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"

namespace vramtrace::shim {
namespace {

bool IsTorchHook(const char* symbol) {
  return symbol[0] == '_' && symbol[1] == 'Z' && ShimTables().Definition(symbol) != nullptr;
}

// A library that was loaded with RTLD_LOCAL also searches its own dependencies.
void* FindInScopeOf(const void* caller, const char* symbol) {
  const char* path = "";
  VisitModuleAt(caller, [&](const ElfModule& module) { path = module.name(); });
  void* library = *path == '\0' ? nullptr : dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* found = g_real_dlsym.get()(library, symbol);
  dlclose(library);
  return InShim(found) ? nullptr : found;
}

void* LookUpHookedSymbol(void* handle, const char* symbol) {
  auto* real_dlsym = g_real_dlsym.get();
  void* found = real_dlsym(handle, symbol);
  if (InShim(found)) {
    found = real_dlsym(RTLD_NEXT, symbol);
    if (found == nullptr && handle == RTLD_DEFAULT) {
      found = FindInScopeOf(__builtin_return_address(0), symbol);
      // Failing once more leaves the message that dlerror should give.
      if (found == nullptr) found = real_dlsym(RTLD_NEXT, symbol);
    }
  }
  if (metal::Wrap* wrap = metal::WrapperFor(symbol)) return wrap(found);
  const HookRow* row = FindHook(symbol);
  return row == nullptr ? found : row->Wrap(found);
}

}  // namespace

extern "C" [[gnu::used]] void* ChooseDlsym(void* handle, const char* symbol) {
  bool ours = symbol != nullptr && (FindHook(symbol) != nullptr || IsTorchHook(symbol) ||
                                    metal::WrapperFor(symbol) != nullptr);
  // Another interposer gets the loader's own answer, unless that could only be a bare hook.
  if (ours && handle == RTLD_NEXT) ours = AnyDefinition(symbol) == nullptr;
  return reinterpret_cast<void*>(ours ? LookUpHookedSymbol : g_real_dlsym.get());
}

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  push %rdi
  .cfi_adjust_cfa_offset 8
  push %rsi
  .cfi_adjust_cfa_offset 8
  push %rdx  # Aligns the stack.
  .cfi_adjust_cfa_offset 8
  call ChooseDlsym
  pop %rdx
  .cfi_adjust_cfa_offset -8
  pop %rsi
  .cfi_adjust_cfa_offset -8
  pop %rdi
  .cfi_adjust_cfa_offset -8
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .balign 4
  .globl dlsym
  .type dlsym, %function
dlsym:
  .cfi_startproc
  hint #34  // bti c
  stp x29, x30, [sp, #-32]!
  .cfi_def_cfa_offset 32
  .cfi_offset x29, -32
  .cfi_offset x30, -24
  mov x29, sp
  stp x0, x1, [sp, #16]
  bl ChooseDlsym
  mov x16, x0  // A guarded function takes jumps only through x16 and x17.
  ldp x0, x1, [sp, #16]
  ldp x29, x30, [sp], #32
  .cfi_restore x29
  .cfi_restore x30
  .cfi_def_cfa_offset 0
  br x16
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
#else
#error "The dlsym trampoline exists only for x86-64 and aarch64."
#endif

}  // namespace vramtrace::shim
