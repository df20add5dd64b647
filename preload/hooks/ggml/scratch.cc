// The hooks of the two pools from which ggml's CUDA and HIP kernels take scratch memory. Their
// virtual tables bind these methods by name.
#include "events/pool_event.h"
#include "events/segments.h"
#include "loader/real_function.h"
#include "loader/thunk.h"
#include "protocol/pool_names.h"

namespace vramtrace::shim::ggml {
namespace {

void* TakeScratch(Original real, void* pool, size_t bytes, size_t* taken) {
  void* address = nullptr;
  {
    const SegmentScope scope(pool, SegmentScope::kIsFatal);
    address = real.Call<void*>(pool, bytes, taken);
  }
  const std::optional<protocol::NamedDevice> device = DeviceOfAllocator(pool);
  if (address != nullptr && *taken != 0 && device) {
    RecordPoolEvent(protocol::Action::kAllocate,
                    {.pool = protocol::kGgmlPool,
                     .address = address,
                     .device = *device,
                     .bytes = *taken,
                     .name = "scratch",
                     .category = protocol::Category::kWorkspace},
                    real.caller);
  }
  return address;
}

void ReturnScratch(Original real, void* pool, void* address, size_t bytes) {
  if (address != nullptr && bytes != 0 && DeviceOfAllocator(pool))
    RecordPoolEvent(protocol::Action::kFree, {protocol::kGgmlPool, address}, real.caller);
  real.Call<void>(pool, address, bytes);
}

// A virtual call may come from anywhere, so the real method is the one beside the object's table.
[[gnu::always_inline]] inline Original MethodOf(const char* symbol, void* pool) {
  return {FunctionBeside(symbol, *static_cast<void**>(pool)), __builtin_return_address(0)};
}

}  // namespace

#define VRAMTRACE_GGML_POOL(name, mangled)                                                         \
  [[gnu::visibility("default")]] void* Take##name(void*, size_t,                                   \
                                                  size_t*) asm(mangled "5allocEmPm");              \
  [[gnu::visibility("default")]] void Return##name(void*, void*, size_t) asm(mangled "4freeEPvm"); \
  void* Take##name(void* pool, size_t bytes, size_t* taken) {                                      \
    return TakeScratch(MethodOf(mangled "5allocEmPm", pool), pool, bytes, taken);                  \
  }                                                                                                \
  void Return##name(void* pool, void* address, size_t bytes) {                                     \
    ReturnScratch(MethodOf(mangled "4freeEPvm", pool), pool, address, bytes);                      \
  }

VRAMTRACE_GGML_POOL(Mapped, "_ZN18ggml_cuda_pool_vmm")
VRAMTRACE_GGML_POOL(Plain, "_ZN18ggml_cuda_pool_leg")

}  // namespace vramtrace::shim::ggml
