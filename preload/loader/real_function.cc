#include "loader/real_function.h"

#include <dlfcn.h>

#include "base/intern_table.h"
#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "base/system.h"
#include "loader/elf_module.h"

namespace vramtrace::shim {

constinit LibcFunction<void*(void*, const char*)> g_real_dlsym("dlsym");
constinit LibcFunction<void*(void*, const char*, const char*)> g_real_dlvsym("dlvsym");
constinit LibcFunction<void*(const char*, int)> g_real_dlopen("dlopen");
constinit LibcFunction<int(void*)> g_real_dlclose("dlclose");
constinit std::atomic<uint64_t> g_unload_count = 0;
constinit Memo g_recent_lookups;

namespace {

constinit InternTable g_lookups(12);
constinit std::atomic<uint64_t> g_unloads_counted = 0;

// The definition that the loader finds in the global scope beyond the shim, if its module has the
// right `version`; otherwise null.
void* GlobalDefinition(const char* name, const char* version) {
  void* global = IsLate() ? g_real_dlsym.get()(RTLD_DEFAULT, name) : nullptr;
  if (global == nullptr || InShim(global)) global = g_real_dlsym.get()(RTLD_NEXT, name);
  if (global == nullptr) {
    dlerror();
    return nullptr;
  }
  void* match = nullptr;
  VisitModuleAt(
      global, [&](const ElfModule& module) { match = module.tables().Definition(name, version); });
  return match;
}

}  // namespace

void* FindBinding(const char* name, const void* caller) {
  DynamicTables importer(0, nullptr);
  VisitModuleAt(caller, [&](const ElfModule& module) { importer = module.tables(); });
  const char* version = importer.ImportedVersion(name);

  bool past_shim = IsLate();
  int candidates = 0;
  void* first = nullptr;
  void* in_callers_scope = nullptr;
  FindModule([&](const ElfModule& module) {
    // A definition ahead of the shim belongs to another interposer, which the call has already
    // passed through.
    const bool is_shim = module.Contains(&g_lookups);
    past_shim = past_shim || is_shim;
    if (is_shim || !past_shim) return false;
    const DynamicTables tables = module.tables();
    void* definition = tables.Definition(name, version);
    if (definition == nullptr) return false;
    if (candidates++ == 0) first = definition;
    if (in_callers_scope == nullptr && (module.Contains(caller) || importer.Needs(tables))) {
      in_callers_scope = definition;
    }
    return false;
  });
  if (candidates <= 1 || first == in_callers_scope) return first;
  // Several modules define it, and only the loader knows which of them are in the global scope.
  if (void* global = GlobalDefinition(name, version)) return global;
  return in_callers_scope != nullptr ? in_callers_scope : first;
}

void* FindOnlyBeside(const char* name, const void* function) {
  void* found = nullptr;
  VisitModuleAt(function,
                [&](const ElfModule& module) { found = module.tables().Definition(name); });
  return found;
}

void* FindBeside(const char* name, const void* function) {
  void* found = FindOnlyBeside(name, function);
  return found != nullptr ? found : AnyDefinition(name);
}

[[gnu::noinline]] void* SlowLookup(LookupFunction* find, const char* name, const void* address) {
  CatchUpWithUnloads();
  // The key is made before the search, so an unload during the search makes the cached result
  // stale.
  const Memo::Key recent_key = KeyOfLookup(name, address);
  const Key key{reinterpret_cast<uintptr_t>(name), reinterpret_cast<uintptr_t>(address)};
  void* answer = reinterpret_cast<void*>(g_lookups.Find(key));
  if (answer == nullptr) {
    const KeepErrno keep_errno;
    answer = OnSideStack([&] {
      void* found = find(name, address);
      // Failure is not cached: the library may be loaded later.
      if (found != nullptr) {
        const SlowLock lock;
        g_lookups.Set(key, reinterpret_cast<uintptr_t>(found));
      }
      return found;
    });
  }
  g_recent_lookups.Keep(recent_key, answer);
  return answer;
}

// libc and the preloads are never unloaded, so that part of the list can be walked unlocked.
bool IsLate() {
  static constinit std::atomic<int> answer = -1;
  for (const link_map* module = _r_debug.r_map; answer < 0 && module != nullptr;
       module = module->l_next) {
    if (module->l_ld == _DYNAMIC) {
      answer = 0;
    } else if (DynamicTables(module->l_addr, module->l_ld).Definition("gnu_get_libc_version")) {
      answer = 1;
    }
  }
  return answer == 1;
}

void* NextInLibc(const char* name) {
  bool past_shim = IsLate();
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    const bool is_shim = module->l_ld == _DYNAMIC;
    past_shim = past_shim || is_shim;
    if (is_shim || !past_shim) continue;
    if (void* found = DynamicTables(module->l_addr, module->l_ld).Definition(name)) return found;
  }
  return nullptr;
}

void* AnyDefinition(const char* name) {
  void* found = nullptr;
  FindModule([&](const ElfModule& module) {
    if (!module.Contains(&g_lookups)) found = module.tables().Definition(name);
    return found != nullptr;
  });
  return found;
}

bool IsCxxHook(const char* symbol) {
  return symbol[0] == '_' && symbol[1] == 'Z' && ShimTables().Definition(symbol) != nullptr;
}

[[gnu::noinline]] void CountUnloads() {
  uint64_t unloads = 0;
  IterateModules(
      [](dl_phdr_info* info, size_t, void* data) {
        *static_cast<uint64_t*>(data) = info->dlpi_subs;
        return 1;
      },
      &unloads);
  if (unloads == g_unloads_counted.load(std::memory_order_acquire)) return;
  const KeepErrno keep_errno;
  const SlowLock lock;
  g_lookups.Clear();
  g_unload_count.fetch_add(1, std::memory_order_release);
  g_unloads_counted.store(unloads, std::memory_order_release);
}

}  // namespace vramtrace::shim
