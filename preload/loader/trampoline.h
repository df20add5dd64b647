// Trampolines, for hooks that must not show up as the caller. dlsym takes the scope of a look-up
// from its return address, and dlopen the search path. So the exported function `name` passes its
// first three arguments to `chooser`, and jumps to the address that it returns, with the caller's
// return address still in place.
#pragma once

// clang-format off
#if defined(__x86_64__)
#define VRAMTRACE_TRAMPOLINE_BODY(chooser) \
  "endbr64\n"                              \
  "push %rdi\n .cfi_adjust_cfa_offset 8\n" \
  "push %rsi\n .cfi_adjust_cfa_offset 8\n" \
  "push %rdx\n .cfi_adjust_cfa_offset 8\n" \
  "call " #chooser "\n"                    \
  "pop %rdx\n .cfi_adjust_cfa_offset -8\n" \
  "pop %rsi\n .cfi_adjust_cfa_offset -8\n" \
  "pop %rdi\n .cfi_adjust_cfa_offset -8\n" \
  "jmp *%rax\n"
#else
// `hint #34` is `bti c`. With branch protection, a function accepts an indirect jump only through
// x16 or x17.
#define VRAMTRACE_TRAMPOLINE_BODY(chooser) \
  "hint #34\n" \
  "stp x29, x30, [sp, #-48]!\n" \
  ".cfi_def_cfa_offset 48\n .cfi_offset x29, -48\n .cfi_offset x30, -40\n" \
  "mov x29, sp\n" \
  "stp x0, x1, [sp, #16]\n" \
  "str x2, [sp, #32]\n" \
  "bl " #chooser "\n" \
  "mov x16, x0\n" \
  "ldp x0, x1, [sp, #16]\n" \
  "ldr x2, [sp, #32]\n" \
  "ldp x29, x30, [sp], #48\n" \
  ".cfi_restore x29\n .cfi_restore x30\n .cfi_def_cfa_offset 0\n" \
  "br x16\n"
#endif

#define VRAMTRACE_TRAMPOLINE(name, chooser) \
  asm(".pushsection .text\n .balign 16\n" \
      ".globl " #name "\n .type " #name ", %function\n" #name ":\n" \
      ".cfi_startproc\n" VRAMTRACE_TRAMPOLINE_BODY(chooser) ".cfi_endproc\n" \
      ".size " #name ", . - " #name "\n .popsection")
// clang-format on
