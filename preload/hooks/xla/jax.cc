#include "hooks/xla/jax.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "base/side_stack.h"
#include "hooks/xla/allocator.h"
#include "hooks/xla/jax_shapes.h"
#include "host/text.h"
#include "loader/symbol_table.h"
#include "protocol/pool_names.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::xla {
namespace {

// Only one plugin is hooked: a process has one kind of GPU.
constinit std::atomic<void*> g_entry_point = nullptr;
constinit ElfModule g_plugin;
constinit AllocatorClass g_methods;

void* AllocateForJax(Original real, void* allocator, size_t alignment, size_t bytes,
                     const void* attributes) {
  return AllocateBlock(g_methods, real, allocator, alignment, bytes, attributes);
}

void FreeForJax(Original real, void* allocator, void* address) {
  FreeBlock(protocol::kJaxPool, real, allocator, address);
}

void* GetApi(Original real) {
  void* api = real.Call<void*>();
  RecordShapesThrough(api, g_plugin);
  return api;
}

// The methods' places differ between releases. Each is found by its symbol's address, which also
// shows that the file is the one that was loaded.
bool HookAllocator(const ElfModule& plugin, void* entry_point) {
  std::array<WantedSymbol, 6> symbols = {{{"_ZTVN3tsl12BFCAllocatorE"},
                                          {kAllocateSymbol},
                                          {kFreeSymbol},
                                          {kSizeSymbol},
                                          {kGnuNameSymbol},
                                          {kLlvmNameSymbol}}};
  FindInSymbolTable(plugin, entry_point, symbols);
  const auto& [virtual_table, allocate, free, size_of, gnu_name, llvm_name] = symbols;
  const std::span table(static_cast<void**>(virtual_table.address),
                        virtual_table.bytes / sizeof(void*));
  if (table.empty() || !plugin.HasInData(table.data()) || !plugin.HasInData(&table.back()))
    return false;
  const auto slot_of = [table](const WantedSymbol& method) -> void** {
    const auto slot = std::ranges::find(table, method.address);
    return method.address != nullptr && slot != table.end() ? &*slot : nullptr;
  };
  void** allocate_slot = slot_of(allocate);
  void** free_slot = slot_of(free);
  void* none = nullptr;
  if (allocate_slot == nullptr || free_slot == nullptr || slot_of(size_of) == nullptr ||
      !g_entry_point.compare_exchange_strong(none, entry_point))
    return false;
  g_plugin = plugin;
  g_methods = {protocol::kJaxPool, size_of.address,
               slot_of(gnu_name) != nullptr ? gnu_name.address : nullptr,
               slot_of(llvm_name) != nullptr ? llvm_name.address : nullptr};
  return plugin.Repoint(free_slot, Thunks<FreeForJax, 1>::For(*free_slot)) &&
         plugin.Repoint(allocate_slot, Thunks<AllocateForJax, 1>::For(*allocate_slot));
}

}  // namespace

void* HookPlugin(void* entry_point) {
  if (entry_point == nullptr) return nullptr;
  const KeepErrno keep_errno;
  if (g_entry_point == nullptr) {
    OnSideStack([entry_point] {
      ElfModule plugin;
      VisitModuleAt(entry_point, [&plugin](const ElfModule& module) { plugin = module; });
      // Other plugins, such as a TPU's, have no memory that the shim sees.
      if (!protocol::HasAny(plugin.name(), {"xla_cuda", "xla_rocm"}) ||
          HookAllocator(plugin, entry_point))
        return;
      static constinit Notice notice;
      notice.StartAndGive(
          "JAX's allocator was not found among its plugin's symbols, so its arena is shown "
          "whole; to see single buffers, set XLA_PYTHON_CLIENT_ALLOCATOR=platform");
    });
  }
  return g_entry_point == entry_point ? Thunks<GetApi, 1>::For(entry_point) : entry_point;
}

}  // namespace vramtrace::shim::xla
