// The GPU hooks, as rows that dlsym and the vendors' resolvers look up by name.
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

  // The same pointer always gets the same wrapper, and nothing is wrapped twice.
  void* Wrap(void* real) const { return wrapper(*this, real); }

  const char* symbol;
  std::string_view name;  // Without "_v2" or "_ptsz", as cuGetProcAddress takes it.
  Wrapper* wrapper;
  int since_version;  // The first for which cuGetProcAddress gives this signature.
  protocol::Api api;
  bool per_thread;  // The null stream is the thread's own.
};

struct HookedCall {
  template <typename... Arguments>
  int Forward(Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(real)(arguments...);
  }

  void* real;
  const void* caller;
  const HookRow& row;
};

// It lasts as long as the hook. A copy would stall on the stores that have just made it.
using Call = const HookedCall&;

using HookTable = std::span<const HookRow* const>;
extern constinit const HookTable kCudaDriverHooks;
extern constinit const HookTable kCudaRuntimeHooks;
extern constinit const HookTable kHipHooks;

// Null unless `symbol` is hooked. Calls nothing in libc.
const HookRow* FindHook(const char* symbol);

class DynamicTables;
bool DefinesGpuFunction(const DynamicTables& module);

}  // namespace vramtrace::shim
