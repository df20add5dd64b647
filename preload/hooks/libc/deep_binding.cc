#include "hooks/libc/deep_binding.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "base/intern_table.h"
#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "hooks/gpu/hook_table.h"
#include "hooks/late/imports.h"
#include "host/elf_executable.h"
#include "loader/elf_module.h"
#include "loader/real_function.h"
#include "recorder/recorder.h"

namespace vramtrace::shim {
namespace {

// A dlopen with RTLD_DEEPBIND that has begun, and whose library has not been hooked yet. The flag
// does nothing to a library that was already loaded.
struct DeepLoad {
  pthread_t thread;  // The thread that called dlopen, or 0 if this entry is free.
  std::array<char, NAME_MAX + 1> file_name;
  // The loader's path for the newest module with that file name before the load, or null.
  const char* earlier_module;
};

constinit std::array<DeepLoad, 16> g_loads{};
constinit std::atomic<int> g_load_count = 0;
constinit InternTable g_noted(10);

const char* FileName(const char* path) {
  const char* slash = std::strrchr(path, '/');
  return slash != nullptr ? slash + 1 : path;
}

// Finds the newest module with that file name, and copies its path. Returns the loader's own
// pointer to the path, which may dangle later and is only for comparing.
const char* FindNewest(const char* file_name, protocol::PathBuffer& path) {
  const char* newest = nullptr;
  FindModule([&](const ElfModule& module) {
    if (SameText(FileName(module.name()), file_name)) {
      newest = module.name();
      protocol::FormatPath(path, "%s", newest);
    }
    return false;
  });
  return newest;
}

// Gives a notice about a library, once. It starts the recording if need be: otherwise a program
// whose calls are all unseen would have no trace to explain why.
void NoteOnce(const char* library, const char* text) {
  const Recording recording(Recording::kStartIfNeeded);
  Key key{reinterpret_cast<uintptr_t>(text), g_process_epoch.load()};
  for (const char* c = library; *c != '\0'; ++c) key.Absorb(static_cast<uint8_t>(*c));
  const SlowLock lock;
  if (!recording || g_noted.Find(key) != 0) return;
  g_noted.Set(key, 1);
  Notice().Give("%.300s %s", library, text);
}

// The function that an import reaches. A PLT slot that is not bound yet points back into its own
// module, so the function is then looked up as the loader would.
void* TargetOf(const ElfModule& module, const Import& import, void* library) {
  const char* version = module.tables().ImportedVersion(import.name);
  if (!import.is_call || !module.Contains(*import.slot)) return *import.slot;
  return version != nullptr ? g_real_dlvsym.get()(library, import.name, version)
                            : g_real_dlsym.get()(library, import.name);
}

void* HookFor(const char* name, void* target) {
  if (const HookRow* row = FindHook(name)) return row->Wrap(target);
  if (SameText(name, "dlsym")) {
    return target == NextInLibc("dlsym") ? reinterpret_cast<void*>(DeepDlsym) : target;
  }
  return target == NextInLibc("dlclose") ? ShimTables().Definition(name) : target;
}

// Redirects the module's imports of GPU functions, dlsym and dlclose to the hooks. Returns whether
// the module could reach a GPU.
bool HookImports(const ElfModule& module, void* library) {
  bool reaches_gpu = false;
  bool looks_up = false;
  module.tables().ForEachImport([&](const Import& import) {
    const bool is_dlsym = SameText(import.name, "dlsym");
    const bool is_gpu = FindHook(import.name) != nullptr;
    looks_up = looks_up || is_dlsym;
    reaches_gpu = reaches_gpu || is_gpu || IsCxxHook(import.name);
    if (!is_gpu && !is_dlsym && !SameText(import.name, "dlclose")) return;
    void* target = TargetOf(module, import, library);
    // A function pointer in the module's data may have been set to one of its own functions since.
    // That is left alone.
    if (!import.is_call && module.Contains(target)) return;
    void* hook = HookFor(import.name, target);
    const SlowLock lock;
    if (hook != target) module.Repoint(import.slot, hook);
  });
  return reaches_gpu || (looks_up && module.AnyConstants(protocol::NamesGpuLibrary));
}

// Hooks the library and the dependencies that were loaded with it. They follow it in the loader's
// list, each after a module that needs it. The handle `library` keeps them all loaded.
bool HookWithDependencies(void* library) {
  link_map* first = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &first) != 0) return false;
  std::array<ElfModule, 256> modules;
  size_t count = 0;
  FindModule([&](const ElfModule& module) {
    const DynamicTables tables = module.tables();
    const auto needs_it = [&](const ElfModule& other) {
      const DynamicTables needs = other.tables();
      return needs.Needs(tables) || needs.Needs(module.name()) ||
             needs.Needs(FileName(module.name()));
    };
    if (module.name() == first->l_name ||
        std::any_of(modules.begin(), modules.begin() + count, needs_it)) {
      modules[count++] = module;
    }
    return count == modules.size();
  });
  bool reaches_gpu = false;
  for (size_t i = 0; i < count; ++i) reaches_gpu = HookImports(modules[i], library) || reaches_gpu;
  return reaches_gpu;
}

// Hooks the library of a pending load if it has appeared. Any thread may do so, as any may be the
// first to use it. But if it has not appeared, only the loading thread knows that its dlopen is
// over, and can drop the entry.
void FollowUp(DeepLoad& place) {
  DeepLoad load{};
  protocol::PathBuffer path;
  {
    const SlowLock lock;
    load = place;
    if (load.thread == 0) return;
    const char* newest = FindNewest(load.file_name.data(), path);
    const bool loaded = newest != nullptr && newest != load.earlier_module;
    if (loaded || load.thread == pthread_self()) {
      place.thread = 0;
      --g_load_count;
    }
    if (!loaded) return;
  }
  // This waits for a load that is still under way.
  void* library = g_real_dlopen.get()(path.data(), RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr && HookWithDependencies(library)) {
    NoteOnce(path.data(),
             "was loaded with RTLD_DEEPBIND, so some of its calls may be missing: those of its "
             "constructors, and any PyTorch tensors");
  }
  if (library != nullptr) g_real_dlclose.get()(library);
  dlerror();
}

// Since glibc 2.35, the debugger's record of each namespace is followed by a link to the next.
bool HasNamespaces() { return _r_debug.r_version >= 2; }

const r_debug* NextNamespace(const r_debug* space) {
  const void* link = space + 1;
  // Hides the pointer from the compiler, which knows only the shorter struct.
  asm("" : "+r"(link));
  return *static_cast<const r_debug* const*>(link);
}

// Gives a notice for each dlmopen namespace that can reach a GPU. Such a namespace has its own copy
// of the vendor's library.
void NoteNamespaces() {
  protocol::PathBuffer path;
  for (const r_debug* space = &_r_debug; (space = NextNamespace(space)) != nullptr;) {
    bool reaches_gpu = false;
    // FindModule is called only for its lock, which guards the lists of all namespaces.
    FindModule([&](const ElfModule& /*first*/) {
      if (space->r_state != r_debug::RT_CONSISTENT) return true;
      for (const link_map* module = space->r_map; module != nullptr && !reaches_gpu;
           module = module->l_next) {
        reaches_gpu = DefinesGpuFunction({module->l_addr, module->l_ld}) &&
                      protocol::FormatPath(path, "%s", space->r_map->l_name);
      }
      return true;
    });
    if (reaches_gpu) NoteOnce(path.data(), "was loaded with dlmopen, so its calls are not seen");
  }
}

}  // namespace

void ExpectDeepLoad(const char* file) {
  const KeepErrno keep_errno;
  OnSideStack([file] {
    protocol::PathBuffer path;
    const SlowLock lock;
    auto* place = std::find_if(g_loads.begin(), g_loads.end(),
                               [](const DeepLoad& load) { return load.thread == 0; });
    if (place == g_loads.end()) {
      return NoteOnce(file, "was loaded with RTLD_DEEPBIND, so its calls are not seen");
    }
    *place = {pthread_self(), {}, FindNewest(FileName(file), path)};
    std::snprintf(place->file_name.data(), place->file_name.size(), "%s", FileName(file));
    ++g_load_count;
  });
}

[[gnu::destructor]] void FollowUpLoads() {
  late::HookNewModules();
  if (g_load_count == 0 && !HasNamespaces()) return;
  const KeepErrno keep_errno;
  OnSideStack([] {
    for (DeepLoad& load : g_loads) FollowUp(load);
    if (HasNamespaces()) NoteNamespaces();
  });
}

}  // namespace vramtrace::shim
