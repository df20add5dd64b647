#include "hooks/ggml/buffers.h"

#include <utility>

#include "base/readable.h"
#include "base/system.h"
#include "events/pool_event.h"
#include "events/segments.h"
#include "hooks/ggml/library.h"
#include "host/text.h"
#include "loader/real_function.h"
#include "loader/thunk.h"
#include "protocol/pool_names.h"

namespace vramtrace::shim::ggml {
namespace {

using protocol::Action;
using protocol::Category;
using protocol::DeviceKind;
using protocol::kGgmlPool;

constexpr const char* kComputeBuffer = "compute buffer";

// What the buffers that this thread allocates are for. A buffer for anything else is in use as a
// whole, until a tensor is put in it.
struct Purpose {
  bool is_compute = false;
  // For the tensors of this context, if the buffer is of this type.
  Handle context = nullptr;
  Handle type = nullptr;
};

constinit thread_local Purpose t_purpose;
// One type of buffer may be built on another, and only the outer one counts.
constinit thread_local bool t_is_allocating = false;

// Nothing but its name tells llama.cpp's KV cache.
std::optional<Category> CategoryByName(std::string_view name) {
  if (protocol::StartsWith(name, "cache_")) return Category::kKvCache;
  return name.ends_with(".weight") ? std::optional(Category::kWeights) : std::nullopt;
}

// A GPU's buffers are seen at its driver. This records the same for the CPU's.
void RecordHostBuffer(Action action, const Buffer& buffer, bool is_segment, const void* caller) {
  if (buffer.device.kind != DeviceKind::kCpu) return;
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(buffer.base),
                        .bytes = action == Action::kFree ? 0 : buffer.bytes,
                        .device_index = 0,
                        .action = action,
                        .api = protocol::Api::kHostBuffer,
                        .flags = is_segment ? protocol::kSegment : uint8_t{0}};
  RecordEvent(event, Stacks::kBoth, caller, {.name = kGgmlPool});
}

Handle AllocateBuffer(Original real, Handle type, size_t bytes) {
  const std::optional<Library> library =
      t_is_allocating || bytes == 0 ? std::nullopt : Library::Around(real.function);
  const auto device = library ? library->DeviceOf(type) : std::nullopt;
  if (!library || !device) return real.Call<Handle>(type, bytes);

  const Purpose purpose = t_purpose;
  const bool is_segment = purpose.is_compute || purpose.type == type;
  Handle handle = nullptr;
  {
    std::optional<SegmentScope> scope;
    if (is_segment) scope.emplace(nullptr);
    t_is_allocating = true;
    handle = real.Call<Handle>(type, bytes);
    t_is_allocating = false;
  }

  PoolBlock whole{.pool = kGgmlPool, .device = *device, .bytes = bytes};
  if (purpose.is_compute) {
    whole.name = kComputeBuffer;
    whole.category = Category::kTemporaries;
  }
  if (handle == nullptr && (is_segment || device->kind == DeviceKind::kCpu)) {
    if (purpose.type == type)
      whole.category = CategoryByName(library->FirstNameIn(purpose.context));
    RecordPoolEvent(Action::kAllocateFailed, whole, real.caller);
  } else if (const std::optional<Buffer> buffer = library->Inspect(handle)) {
    RecordHostBuffer(Action::kAllocate, *buffer, is_segment, real.caller);
    // A compute buffer's tensors are a plan. They share addresses, and are never freed.
    whole.address = buffer->base;
    whole.device = buffer->device;
    if (purpose.is_compute) RecordPoolEvent(Action::kAllocate, whole, real.caller);
  }
  return handle;
}

Handle AdoptMemory(Original real, void* base, size_t bytes) {
  const auto* const handle = real.Call<Handle>(base, bytes);
  const auto library = t_is_allocating ? std::nullopt : Library::Around(real.function);
  if (const auto buffer = library ? library->Inspect(handle) : std::nullopt)
    RecordHostBuffer(Action::kAllocate, *buffer, true, real.caller);
  return handle;
}

void FreeBuffer(Original real, Handle handle) {
  const std::optional<Library> library = Library::Around(real.function);
  if (const auto buffer = library ? library->Inspect(handle) : std::nullopt)
    RecordHostBuffer(Action::kFree, *buffer, false, real.caller);
  real.Call<void>(handle);
}

// A model's buffers are marked only once their tensors are in them.
void SetUsage(Original real, Handle handle, Usage usage) {
  real.Call<void>(handle, usage);
  const auto library = usage == kWeights ? Library::Around(real.function) : std::nullopt;
  const auto buffer = library ? library->Inspect(handle) : std::nullopt;
  if (!buffer) return;
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(buffer->base),
                        .bytes = buffer->bytes,
                        .action = Action::kAreWeights};
  RecordEvent(event, Stacks::kNone, real.caller);
}

int PlaceTensor(Original real, Handle handle, Handle tensor, void* address) {
  const int status = real.Call<int>(handle, tensor, address);
  const std::optional<Library> library = Library::Around(real.function);
  if (!library) return status;
  const Usage usage = library->UsageOf(handle);
  const auto buffer = usage != kCompute ? library->Inspect(handle) : std::nullopt;
  const uint64_t bytes = buffer ? library->BytesOf(handle, tensor) : 0;
  if (!buffer || bytes == 0) return status;
  std::array<int64_t, 4> sizes{};
  const std::optional<ShapeView> shape = library->ShapeOf(handle, tensor, sizes);
  const std::string_view name = library->NameOf(tensor);
  RecordPoolEvent(Action::kAllocate,
                  {buffer->is_mapped ? protocol::kGgmlFilePool : kGgmlPool, address, buffer->device,
                   bytes, shape ? &*shape : nullptr, name,
                   usage == kWeights ? Category::kWeights : CategoryByName(name)},
                  real.caller);
  return status;
}

template <typename Result, typename... Arguments>
Result CallFor(Purpose purpose, Original real, Arguments... arguments) {
  const Purpose outer = std::exchange(t_purpose, purpose);
  const auto result = real.Call<Result>(arguments...);
  t_purpose = outer;
  return result;
}

Handle AllocateTensors(Original real, Handle context, Handle type) {
  return CallFor<Handle>({.context = context, .type = type}, real, context, type);
}

bool ReserveGraph(Original real, Handle allocator, Handle graph) {
  return CallFor<bool>({.is_compute = true}, real, allocator, graph);
}

bool ReserveGraphOnMany(Original real, Handle allocator, Handle graph, const int* nodes,
                        const int* leaves) {
  return CallFor<bool>({.is_compute = true}, real, allocator, graph, nodes, leaves);
}

// A process may hold several copies of ggml, and after a tail call the return address is in none of
// them. So the copy is chosen by the arguments: each of these gives an address in its back end.
const void* HomeOfBuffer(Handle buffer) {
  // It begins with a table of functions, of which the first may be null.
  const auto* functions = static_cast<const void* const*>(buffer);
  return buffer == nullptr ? nullptr : functions[functions[0] != nullptr ? 0 : 1];
}

// It begins with its array of types.
const void* HomeOfAllocator(Handle allocator) {
  const KeepErrno keep_errno;
  return reinterpret_cast<const void*>(Peek(Peek(reinterpret_cast<uintptr_t>(allocator), 0), 0));
}

constinit char g_in_library = 0;
constinit char g_elsewhere = 0;

void* Locate(const char* /*question*/, const void* address) {
  return VisitModuleAt(address, [](const ElfModule& /*module*/) {}) ? &g_in_library : &g_elsewhere;
}

[[gnu::always_inline]] inline Original FindReal(const char* symbol, const void* home) {
  const void* caller = __builtin_return_address(0);
  const bool has_home = CachedLookup(Locate, "is in a library", home) == &g_in_library;
  return {RealFunction(symbol, has_home ? home : caller), caller};
}

}  // namespace

// Each row: the symbol, its hook, its result, its parameters, its home, and its arguments.
#define VRAMTRACE_GGML_HOOKS(X)                                                                 \
  X(ggml_backend_buft_alloc_buffer, AllocateBuffer, Handle, (Handle type, size_t bytes), type,  \
    type, bytes)                                                                                \
  X(ggml_backend_cpu_buffer_from_ptr, AdoptMemory, Handle, (void* base, size_t bytes), nullptr, \
    base, bytes)                                                                                \
  X(ggml_backend_buffer_free, FreeBuffer, void, (Handle buffer), HomeOfBuffer(buffer), buffer)  \
  X(ggml_backend_buffer_set_usage, SetUsage, void, (Handle buffer, Usage usage),                \
    HomeOfBuffer(buffer), buffer, usage)                                                        \
  X(ggml_backend_tensor_alloc, PlaceTensor, int, (Handle buffer, Handle tensor, void* address), \
    HomeOfBuffer(buffer), buffer, tensor, address)                                              \
  X(ggml_backend_alloc_ctx_tensors_from_buft, AllocateTensors, Handle,                          \
    (Handle context, Handle type), type, context, type)                                         \
  X(ggml_gallocr_reserve, ReserveGraph, bool, (Handle allocator, Handle graph),                 \
    HomeOfAllocator(allocator), allocator, graph)                                               \
  X(ggml_gallocr_reserve_n, ReserveGraphOnMany, bool,                                           \
    (Handle allocator, Handle graph, const int* nodes, const int* leaves),                      \
    HomeOfAllocator(allocator), allocator, graph, nodes, leaves)

#define VRAMTRACE_GGML_EXPORT(symbol, hook, result, parameters, home, ...) \
  VRAMTRACE_EXPORT result symbol parameters { return hook(FindReal(#symbol, home), __VA_ARGS__); }
VRAMTRACE_GGML_HOOKS(VRAMTRACE_GGML_EXPORT)  // NOLINT(readability-identifier-naming)

Wrap* WrapperFor(const char* symbol) {
  if (symbol[0] != 'g' || symbol[1] != 'g') return nullptr;
#define VRAMTRACE_GGML_WRAPPER(name, hook, ...) \
  if (SameText(symbol, #name)) return Thunks<hook, 4>::For;
  VRAMTRACE_GGML_HOOKS(VRAMTRACE_GGML_WRAPPER)
  return nullptr;
}

}  // namespace vramtrace::shim::ggml
