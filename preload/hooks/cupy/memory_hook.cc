#include "hooks/cupy/memory_hook.h"

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <utility>

#include "base/side_stack.h"
#include "events/pool_event.h"
#include "events/segments.h"
#include "hooks/cupy/arrays.h"
#include "hooks/cupy/python_api.h"
#include "loader/elf_module.h"
#include "protocol/pool_names.h"
#include "recorder/recorder.h"
#include "stacks/python_runtime.h"

namespace vramtrace::shim::cupy {
namespace {

using protocol::Action;

// These are set once, before CuPy can call anything here.
int (*g_real_has_hooks)(int) = nullptr;
Object (*g_real_get_hooks)(int) = nullptr;
// A pool's own `device_id` is wrong for all devices but the one that was current at its making.
int (*g_current_device)(int) = nullptr;
constinit Object g_only_ours = nullptr;  // A dict of hooks.
constinit Object g_first_hook = nullptr;
constinit Object g_last_hook = nullptr;
constinit protocol::DeviceKind g_kind = protocol::DeviceKind::kCuda;
constinit bool g_has_shapes = false;
constinit struct {
  Object size, mem_size, mem_ptr;
} g_keywords{};

// The arguments of a hook's method, which come by keyword.
struct Arguments {
  // 0 if there is none of that name. The names are nearly always the very strings that we interned.
  uint64_t operator[](Object keyword) const {
    const ssize_t count = names != nullptr ? g_python.length(names) : 0;
    for (const bool by_text : {false, true}) {
      for (ssize_t i = 0; i < count; ++i) {
        Object name = g_python.tuple_item(names, i);
        if (by_text ? g_python.compare_text(name, keyword) == 0 : name == keyword)
          return g_python.as_unsigned(values[i]);
      }
    }
    return 0;
  }

  const Object* values;
  Object names;
};

bool IsHandlingOutOfMemory() {
  std::array<Object, 3> handled = {};
  g_python.handled_exception(handled.data(), &handled[1], &handled[2]);
  Object expected = g_python.Global("cupy.cuda.memory", "OutOfMemoryError");
  for (Object part : handled) g_python.release(part);
  return handled[0] == expected;
}

void AfterBlock(Arguments arguments, const void* caller) {
  PoolBlock block{.pool = protocol::kCupyPool,
                  .address = reinterpret_cast<const void*>(arguments[g_keywords.mem_ptr]),
                  .device = {g_kind, static_cast<int16_t>(g_current_device(0))},
                  .bytes = arguments[g_keywords.mem_size]};
  if (block.address == nullptr && (block.bytes == 0 || !IsHandlingOutOfMemory())) return;
  Sizes sizes;
  const std::optional<ShapeView> shape =
      g_has_shapes ? ShapeOfNewArray(arguments[g_keywords.size], sizes) : std::nullopt;
  if (shape) block.shape = &*shape;
  RecordPoolEvent(block.address != nullptr ? Action::kAllocate : Action::kAllocateFailed, block,
                  caller);
  static constinit Notice notice;
  if (!g_has_shapes) notice.Give("CuPy's blocks have no shapes: its arrays cannot be read here");
}

void BeforeFree(Arguments arguments, const void* caller) {
  RecordPoolEvent(
      Action::kFree,
      {protocol::kCupyPool, reinterpret_cast<const void*>(arguments[g_keywords.mem_ptr])}, caller);
}

void BeforeSegment(Arguments /*arguments*/, const void* /*caller*/) { ++t_segment_depth; }

void AfterSegment(Arguments /*arguments*/, const void* /*caller*/) {
  if (t_segment_depth > 0) --t_segment_depth;
}

void Ignore(Arguments /*arguments*/, const void* /*caller*/) {}

template <void (*kWork)(Arguments, const void*)>
Object Method(Object /*self*/, const Object* values, ssize_t positional, Object names) {
  kWork({values + positional, names}, __builtin_return_address(0));
  if (kWork != Ignore) g_python.clear_error();
  g_python.retain(g_python.none);
  return g_python.none;
}

// A PyMethodDef.
struct MethodDefinition {
  const char* name = nullptr;
  Object (*function)(Object, const Object*, ssize_t, Object) = nullptr;
  int flags = 0x82;  // METH_FASTCALL | METH_KEYWORDS
  const char* doc = nullptr;
};

// A hook whose methods do the work that comes before the pool's, after it, or both.
template <bool kBefore, bool kAfter>
Object NewHook() {
  static constinit std::array<MethodDefinition, 7> methods = {
      {{"alloc_preprocess", Method < kBefore ? BeforeSegment : Ignore > },
       {"alloc_postprocess", Method < kAfter ? AfterSegment : Ignore > },
       {"malloc_preprocess", Method<Ignore>},
       {"malloc_postprocess", Method < kAfter ? AfterBlock : Ignore > },
       {"free_preprocess", Method < kBefore ? BeforeFree : Ignore > },
       {"free_postprocess", Method<Ignore>},
       {}}};
  Object hook = g_python.new_module("vramtrace");
  return hook != nullptr && g_python.add_functions(hook, methods.data()) == 0 ? hook : nullptr;
}

int HasHooks(int /*skips_dispatch*/) { return 1; }

// The program's hooks go between two of ours. If one of them raises, the pool's call has then
// either not begun for us, or is over.
Object GetHooks(int skips_dispatch) {
  const bool has_own = g_real_has_hooks(skips_dispatch) != 0;
  const Reference own(has_own ? g_real_get_hooks(skips_dispatch) : nullptr);
  if (has_own && own.get() == nullptr) return nullptr;
  if (!has_own || g_python.length(own.get()) == 0) {
    g_python.retain(g_only_ours);
    return g_only_ours;
  }
  Object hooks = g_python.new_dict();
  if (hooks != nullptr && g_python.set_item(hooks, "vramtrace, first", g_first_hook) == 0 &&
      g_python.merge(hooks, own.get(), 1) == 0 &&
      g_python.set_item(hooks, "vramtrace, last", g_last_hook) == 0)
    return hooks;
  g_python.release(hooks);
  return nullptr;
}

// A capsule's name is its function's signature, so it opens only if that is as we expect.
void* ExportedFunction(const char* module, const char* name, const char* signature) {
  Object capsules = g_python.Global(module, "__pyx_capi__");
  Object capsule = capsules != nullptr ? g_python.item(capsules, name) : nullptr;
  void* function = capsule != nullptr ? g_python.open_capsule(capsule, signature) : nullptr;
  g_python.clear_error();
  return function;
}

// Cython keeps each function that a module imports in one variable. Null unless there is just one.
void** VariableWith(const ElfModule& module, const void* function) {
  void** found = nullptr;
  int count = 0;
  module.ForEachWritableSegment([&](std::span<std::byte> segment) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(segment.data()) % sizeof(void*);
    for (size_t at = skipped; at + sizeof(void*) <= segment.size(); at += sizeof(void*)) {
      auto** variable = reinterpret_cast<void**>(&segment[at]);
      if (*variable != function) continue;
      found = variable;
      ++count;
    }
  });
  return function != nullptr && count == 1 ? found : nullptr;
}

bool MakeHooks() {
  g_keywords = {g_python.intern("size"), g_python.intern("mem_size"), g_python.intern("mem_ptr")};
  Object whole = NewHook<true, true>();
  g_first_hook = NewHook<false, true>();
  g_last_hook = NewHook<true, false>();
  g_only_ours = g_python.new_dict();
  return g_python.error() == nullptr && g_python.set_item(g_only_ours, "vramtrace", whole) == 0;
}

bool Install(Object array_type) {
  constexpr const char* kHooksModule = "cupy.cuda.memory_hook";
  constexpr const char* kGivesInt = "int (int __pyx_skip_dispatch)";
  void* has_hooks = ExportedFunction(kHooksModule, "_has_memory_hooks", kGivesInt);
  void* get_hooks =
      ExportedFunction(kHooksModule, "get_memory_hooks", "PyObject *(int __pyx_skip_dispatch)");
  void* current_device = ExportedFunction("cupy.cuda.device", "get_device_id", kGivesInt);
  if (has_hooks == nullptr || get_hooks == nullptr || current_device == nullptr) return false;
  void** has_variable = nullptr;
  void** get_variable = nullptr;
  FindModule([&](const ElfModule& module) {
    if (std::strstr(module.name(), "/cupy/cuda/memory.") == nullptr) return false;
    has_variable = VariableWith(module, has_hooks);
    get_variable = VariableWith(module, get_hooks);
    return true;
  });
  if (has_variable == nullptr || get_variable == nullptr || !MakeHooks()) return false;

  if (g_python.Global("cupy_backends.cuda.api.runtime", "is_hip") == g_python.true_value)
    g_kind = protocol::DeviceKind::kHip;
  g_has_shapes = WatchArrays(array_type);
  g_current_device = reinterpret_cast<decltype(g_current_device)>(current_device);
  g_real_has_hooks = reinterpret_cast<decltype(g_real_has_hooks)>(has_hooks);
  g_real_get_hooks = reinterpret_cast<decltype(g_real_get_hooks)>(get_hooks);
  __atomic_store_n(get_variable, reinterpret_cast<void*>(GetHooks), __ATOMIC_RELEASE);
  __atomic_store_n(has_variable, reinterpret_cast<void*>(HasHooks), __ATOMIC_RELEASE);
  return true;
}

}  // namespace

void HookPools() {
  static constinit std::atomic<bool> done = false;
  if (done) return;
  const KeepErrno keep_errno;
  if (g_python.open_capsule == nullptr && !OnSideStack([] { return g_python.Bind(); })) return;
  if (g_python.holds_gil() == 0 || g_python.error() != nullptr) return;
  // The package names these only once the modules that define them are whole.
  Object array_type = g_python.Global("cupy._core.core", "_ndarray_base");
  if (array_type == nullptr || g_python.Global("cupy._core", "ndarray") == nullptr ||
      g_python.Global("cupy.cuda", "MemoryPool") == nullptr || done.exchange(true))
    return;
  const bool is_installed = Install(array_type);
  g_python.clear_error();
  if (is_installed) return;
  static constinit Notice notice;
  notice.StartAndGive("this release of CuPy cannot be hooked, so its pools are shown whole");
}

void HookBeforeImport(void* handle, const char* symbol) {
  for (const char letter : std::string_view("PyInit_")) {
    if (*symbol++ != letter) return;
  }
  // A handle of glibc's is its library's link_map.
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT &&
      std::strstr(static_cast<const link_map*>(handle)->l_name, "/cupy/") != nullptr)
    HookPools();
}

}  // namespace vramtrace::shim::cupy
