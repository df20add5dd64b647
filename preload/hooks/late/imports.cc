#include "hooks/late/imports.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "hooks/gpu/hook_table.h"
#include "hooks/late/driver_pointers.h"
#include "loader/elf_module.h"

namespace vramtrace::shim::late {
namespace {

constinit std::atomic<bool> g_is_on = false;
constinit std::atomic<uint64_t> g_hooked_loads = 0;  // The loader's count of loads, at that time.

uint64_t CountLoads() {
  uint64_t loads = 0;
  IterateModules(
      [](dl_phdr_info* info, size_t, void* data) {
        *static_cast<uint64_t*>(data) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

bool IsDefinition(const char* name, const void* address) {
  bool is_definition = false;
  VisitModuleAt(address, [&](const ElfModule& module) {
    is_definition = module.tables().Definition(name) == address;
  });
  return is_definition;
}

// Returns null if the slot is to be left alone.
void* HookFor(const ElfModule& module, const Import& import, void* exported) {
  void* target = *import.slot;
  if (target == nullptr || InShim(target)) return nullptr;
  const bool is_definition = IsDefinition(import.name, target);
  // The program may have stored a function of its own in a pointer.
  if (!import.is_call && !is_definition) return nullptr;
  // A module that is bound to one copy of a runtime must stay with it, whichever came since.
  const HookRow* row = FindHook(import.name);
  const bool is_bound = is_definition || !module.Contains(target);
  return row != nullptr && is_bound ? row->Wrap(target) : exported;
}

void HookModule(const ElfModule& module) {
  const DynamicTables shim = ShimTables();
  bool looks_up = false;
  module.tables().ForEachImport([&](const Import& import) {
    void* exported = *import.name != '\0' ? shim.Definition(import.name) : nullptr;
    if (exported == nullptr || !module.HasInData(import.slot)) return;
    looks_up = looks_up || FindsDriverFunctions(import.name);
    if (void* hook = HookFor(module, import, exported)) module.Repoint(import.slot, hook);
  });
  if (looks_up) WrapDriverPointers(module);
}

// New modules are at the end of the list. The list's lock keeps them from being unloaded, but one
// is listed before it is relocated, and must not be touched until then. So this fails if a load has
// begun since the loader was last seen idle, when it had made `loads`.
bool HookUpTo(uint64_t loads) {
  const SlowLock lock;
  bool is_settled = false;
  FindModule([&](const ElfModule& /*first*/) {
    is_settled = CountLoads() == loads;
    if (!is_settled) return true;
    uint64_t left = 0;
    FindModule([&left](const ElfModule& /*module*/) { return ++left == 0; });
    const uint64_t new_modules = loads - std::min<uint64_t>(g_hooked_loads, loads);
    NoteDriversExports();
    FindModule([&](const ElfModule& module) {
      if (left-- <= new_modules && !module.Contains(&g_is_on)) HookModule(module);
      return false;
    });
    g_hooked_loads = loads;
    return true;
  });
  return is_settled;
}

void HookOnceSettled() {
  for (uint64_t loads = 0; (loads = CountLoads()) != g_hooked_loads;) {
    // It takes the lock that a load holds until its constructors have run.
    Dl_info unused{};
    dladdr(&g_is_on, &unused);
    if (HookUpTo(loads)) return;
  }
}

}  // namespace

void HookAllModules() {
  AskDriversResolver();
  g_is_on = true;
  HookNewModules();
}

void HookNewModules() {
  if (!g_is_on) return;
  const KeepErrno keep_errno;
  OnSideStack(HookOnceSettled);
}

}  // namespace vramtrace::shim::late
