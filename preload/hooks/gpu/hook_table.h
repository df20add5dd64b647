// The table of GPU hooks, in which dlsym and the vendors' resolvers look functions up by name.
//
// A hook is written once, as `int Hook(Call, arguments...)`, and serves every function of any API
// that takes those arguments. It is reached through the shim's export, which finds the real
// function for each caller, or through a wrapper that is bound to the pointer that a lookup
// returned.
#pragma once

#include <span>
#include <string_view>

#include "protocol/records.h"

namespace vramtrace::shim {

// One hooked function.
struct HookRow {
  using Wrapper = void*(const HookRow& row, void* real);

  constexpr HookRow(const char* exported, protocol::Api its_api, Wrapper* its_wrapper, int version)
      : symbol(exported),
        name(std::string_view(exported).substr(0, std::string_view(exported).find('_'))),
        wrapper(its_wrapper),
        since_version(version),
        api(its_api),
        per_thread(std::string_view(exported).ends_with("_ptsz") ||
                   std::string_view(exported).ends_with("_spt")) {}

  // Returns a wrapper that runs the hook around `real`. The same pointer always gets the same
  // wrapper, and a wrapper is never wrapped again.
  void* Wrap(void* real) const { return wrapper(*this, real); }

  const char* symbol;
  std::string_view name;  // Without "_v2" or "_ptsz", as cuGetProcAddress takes it.
  Wrapper* wrapper;
  int since_version;  // The first CUDA version for which cuGetProcAddress gives this signature.
  protocol::Api api;
  bool per_thread;  // In this form, the null stream means the thread's own default stream.
};

// What a hook knows of its call: the real function, the return address and the row.
struct HookedCall {
  template <typename... Arguments>
  int Forward(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(real)(arguments...);
  }

  void* real;
  const void* caller;
  const HookRow& row;
};

// Hooks take it by reference, and it lives until the hook returns. Copying it would stall the
// processor on the stores that have just built it.
using Call = const HookedCall&;

using HookTable = std::span<const HookRow* const>;
extern constinit const HookTable kCudaDriverHooks;
extern constinit const HookTable kCudaRuntimeHooks;
extern constinit const HookTable kHipHooks;

// Null unless `symbol` is hooked. Calls nothing in libc.
const HookRow* FindHook(const char* symbol);

class DynamicTables;
// Whether the module defines any function that is in the tables.
bool DefinesGpuFunction(const DynamicTables& module);

}  // namespace vramtrace::shim
