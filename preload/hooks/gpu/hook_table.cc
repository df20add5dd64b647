#include "hooks/gpu/hook_table.h"

#include "loader/elf_module.h"

namespace vramtrace::shim {

const HookRow* FindHook(const char* symbol) {
  if (symbol[0] != 'c' && symbol[0] != 'h') return nullptr;
  for (const HookTable table : {kCudaDriverHooks, kCudaRuntimeHooks, kHipHooks}) {
    for (const HookRow* row : table) {
      if (SameText(row->symbol, symbol)) return row;
    }
  }
  return nullptr;
}

bool DefinesGpuFunction(const DynamicTables& module) {
  for (const HookTable table : {kCudaDriverHooks, kCudaRuntimeHooks, kHipHooks}) {
    for (const HookRow* row : table) {
      if (module.Definition(row->symbol) != nullptr) return true;
    }
  }
  return false;
}

}  // namespace vramtrace::shim
