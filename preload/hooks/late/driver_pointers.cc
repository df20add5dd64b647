#include "hooks/late/driver_pointers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "base/readable.h"
#include "base/slow_lock.h"
#include "hooks/gpu/abi.h"
#include "hooks/gpu/hook_table.h"
#include "host/text.h"

namespace vramtrace::shim::late {
namespace {

// Reading a page that was never used costs a fault, and some programs have gigabytes of them.
constexpr size_t kMostBytesSearched = 64 << 20;
constexpr size_t kPageBytes = 4096;

struct DriverFunction {
  void* address;
  const HookRow* row;  // Null if the address stands for functions with different arguments.
};

constinit std::array<DriverFunction, 256> g_functions{};
constinit size_t g_function_count = 0;
constinit ElfModule g_driver{};
constinit bool g_sees_expandable_segments = false;

DriverFunction* Find(const void* address) {
  const auto known = std::span(g_functions).first(g_function_count);
  const auto found = std::find_if(known.begin(), known.end(), [address](const DriverFunction& one) {
    return one.address == address;
  });
  return found != known.end() ? &*found : nullptr;
}

void Note(void* address, const HookRow* row) {
  if (DriverFunction* known = Find(address)) {
    if (known->row != nullptr && known->row->wrapper != row->wrapper) known->row = nullptr;
  } else if (address != nullptr && g_function_count < g_functions.size()) {
    g_functions[g_function_count++] = {address, row};
  }
}

bool FindDriver(ElfModule& driver) {
  return FindModule([&driver](const ElfModule& module) {
    const bool is_driver = std::strstr(module.name(), "libcuda.so") != nullptr &&
                           module.tables().Definition("cuInit") != nullptr;
    if (is_driver) driver = module;
    return is_driver;
  });
}

void Replace(const ElfModule& module, void** slot) {
  const DriverFunction* function = Find(*slot);
  if (function == nullptr || function->row == nullptr) return;
  if (module.Repoint(slot, function->row->Wrap(function->address)) &&
      function->row->name == "cuMemCreate" && std::strstr(module.name(), "libc10_cuda.") != nullptr)
    g_sees_expandable_segments = true;
}

}  // namespace

void AskDriversResolver() {
  constexpr uint64_t kLookUpLegacy = 1;
  ElfModule driver;
  if (!FindDriver(driver)) return;
  auto* resolve = reinterpret_cast<int (*)(const char*, void**, int, uint64_t)>(
      driver.tables().Definition("cuGetProcAddress"));
  for (const HookRow* row : resolve != nullptr ? kCudaDriverHooks : HookTable()) {
    std::array<char, 64> name{};
    std::copy_n(row->name.begin(), std::min(row->name.size(), name.size() - 1), name.begin());
    void* address = nullptr;
    if (resolve(name.data(), &address, row->since_version,
                row->per_thread ? gpu::kLookUpPerThread : kLookUpLegacy) != gpu::kSuccess)
      continue;
    const SlowLock lock;
    Note(address, row);
  }
}

void NoteDriversExports() {
  const uintptr_t before = g_driver.bias();
  if (!FindDriver(g_driver)) g_driver = {};
  if (before != 0 && before != g_driver.bias()) g_function_count = 0;
  const DynamicTables tables = g_driver.tables();
  for (const HookRow* row : kCudaDriverHooks) Note(tables.Definition(row->symbol), row);
}

bool FindsDriverFunctions(const char* import) {
  const std::string_view name = import;
  return name == "dlsym" || name == "dlvsym" || protocol::StartsWith(name, "cuGetProcAddress") ||
         protocol::StartsWith(name, "cudaGetDriverEntryPoint");
}

void WrapDriverPointers(const ElfModule& module) {
  if (g_function_count == 0 || module.bias() == g_driver.bias()) return;
  uintptr_t first = UINTPTR_MAX;
  uintptr_t last = 0;
  for (const DriverFunction& function : std::span(g_functions).first(g_function_count)) {
    first = std::min(first, reinterpret_cast<uintptr_t>(function.address));
    last = std::max(last, reinterpret_cast<uintptr_t>(function.address));
  }

  module.ForEachWritableSegment([&](std::span<std::byte> data) {
    const auto start = reinterpret_cast<uintptr_t>(data.data()) & ~(sizeof(void*) - 1);
    const uintptr_t end = start + std::min(data.size(), kMostBytesSearched);
    for (uintptr_t at = start, next = 0; at < end; at = next) {
      next = std::min(end, (at | (kPageBytes - 1)) + 1);
      auto** slots = reinterpret_cast<void**>(at);
      const size_t count = (next - at) / sizeof(void*);
      if (count == 0 || module.HasInRelro(slots + count - 1) || !IsReadable(at)) continue;
      for (void*& slot : std::span(slots, count)) {
        if (reinterpret_cast<uintptr_t>(slot) - first <= last - first) Replace(module, &slot);
      }
    }
  });
}

bool SeesExpandableSegments() { return g_sees_expandable_segments; }

}  // namespace vramtrace::shim::late
