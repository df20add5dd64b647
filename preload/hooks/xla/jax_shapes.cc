#include "hooks/xla/jax_shapes.h"

#include <optional>
#include <utility>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "events/pool_event.h"
#include "hooks/xla/allocator.h"
#include "hooks/xla/open_call.h"
#include "hooks/xla/pjrt_abi.h"
#include "protocol/pool_names.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::xla {
namespace {

constinit std::atomic<pjrt::Api*> g_api = nullptr;

// Each executable's number of outputs, plus kCounted.
constinit InternTable g_output_counts(14);
constexpr uint64_t kForgotten = 1;
constexpr uint64_t kCounted = 2;

// A call has been seen to allocate on its own thread, so the plugin does not put off its launches.
constinit std::atomic<bool> g_launches_at_once = false;

void* CallPlugin(pjrt::Function function, void* arguments) {
  return reinterpret_cast<void* (*)(void*)>(g_api.load()->functions[function])(arguments);
}

void Destroy(pjrt::Function function, void* handle) {
  pjrt::HandleArguments arguments{{sizeof(arguments), nullptr}, handle};
  // The function that destroys an error returns nothing.
  void* error = CallPlugin(function, &arguments);
  if (function != pjrt::kDestroyError && error != nullptr) Destroy(pjrt::kDestroyError, error);
}

template <typename Answer>
std::optional<Answer> Ask(pjrt::Function function, void* handle) {
  pjrt::Question<Answer> question{{sizeof(question), nullptr}, handle, {}};
  void* error = CallPlugin(function, &question);
  if (error == nullptr) return question.answer;
  Destroy(pjrt::kDestroyError, error);
  return std::nullopt;
}

std::optional<ShapeView> ShapeOf(int type, pjrt::Dimensions dimensions) {
  if (static_cast<size_t>(type) >= pjrt::kElementTypes.size()) return std::nullopt;
  const pjrt::ElementType& element = pjrt::kElementTypes[static_cast<size_t>(type)];
  const std::span sizes(dimensions.sizes, dimensions.rank);
  uint64_t bytes = element.bytes;
  for (const int64_t size : sizes) bytes *= static_cast<uint64_t>(size);
  if (bytes == 0) return std::nullopt;
  return ShapeView::Named(element.name, sizes, element.bytes, bytes);
}

std::optional<ShapeView> ShapeOf(void* buffer) {
  const auto type = Ask<int>(pjrt::kElementType, buffer);
  const auto dimensions = Ask<pjrt::Dimensions>(pjrt::kDimensions, buffer);
  return type && dimensions ? ShapeOf(*type, *dimensions) : std::nullopt;
}

Key KeyOfExecutable(const void* executable) { return {reinterpret_cast<uintptr_t>(executable), 0}; }

size_t CountOutputs(void* loaded) {
  const uint64_t known = g_output_counts.Find(KeyOfExecutable(loaded));
  if (known >= kCounted) return known - kCounted;
  const std::optional<void*> executable = Ask<void*>(pjrt::kGetExecutable, loaded);
  if (!executable) return 0;
  const size_t count = Ask<size_t>(pjrt::kCountOutputs, *executable).value_or(0);
  Destroy(pjrt::kDestroyExecutable, *executable);
  const SlowLock lock;
  g_output_counts.Set(KeyOfExecutable(loaded), count + kCounted);
  return count;
}

void DescribeOutputs(const pjrt::ExecuteArguments& arguments, const void* caller) {
  const KeepErrno keep_errno;
  const size_t outputs = CountOutputs(arguments.executable);
  for (void* const* list : std::span(arguments.output_lists, arguments.devices)) {
    for (void* buffer : std::span(list, outputs)) {
      const std::optional<ShapeView> shape = ShapeOf(buffer);
      const auto address = shape ? Ask<void*>(pjrt::kDevicePointer, buffer) : std::nullopt;
      if (shape && address)
        RecordPoolEvent(protocol::Action::kDescribe,
                        {.pool = protocol::kJaxPool, .address = *address, .shape = &*shape},
                        caller);
    }
  }
}

// Asking for the address of an output whose launch has been put off would crash. So they are asked
// only after a call that has been seen to allocate.
void* Execute(Original real, const pjrt::ExecuteArguments* arguments) {
  const uint64_t own_blocks = t_blocks;
  const uint64_t blocks = g_blocks;
  const uint64_t failures = g_failures;
  void* error = nullptr;
  {
    const OpenCall call;
    error = real.Call<void*>(arguments);
  }
  if (error != nullptr || g_failures != failures) return error;
  const bool has_launched = arguments->devices == 1
                                ? t_blocks != own_blocks
                                : g_launches_at_once && g_blocks - blocks >= arguments->devices;
  if (!has_launched) return nullptr;
  g_launches_at_once = true;
  DescribeOutputs(*arguments, real.caller);
  return nullptr;
}

void* DestroyExecutable(Original real, const pjrt::HandleArguments* arguments) {
  if (g_output_counts.Find(KeyOfExecutable(arguments->handle)) >= kCounted) {
    const SlowLock lock;
    g_output_counts.Set(KeyOfExecutable(arguments->handle), kForgotten);
  }
  return real.Call<void*>(arguments);
}

void* CallExpecting(const std::optional<ShapeView>& shape, Original real, const void* arguments) {
  const ShapeView* outer = std::exchange(t_expected_shape, shape ? &*shape : nullptr);
  void* error = real.Call<void*>(arguments);
  t_expected_shape = outer;
  return error;
}

void* BufferFromHost(Original real, const pjrt::BufferFromHostArguments* arguments) {
  return CallExpecting(ShapeOf(arguments->type, arguments->dimensions), real, arguments);
}

void* CopyBuffer(Original real, const pjrt::HandleArguments* arguments) {
  return CallExpecting(ShapeOf(arguments->handle), real, arguments);
}

}  // namespace

void RecordShapesThrough(void* api, const ElfModule& plugin) {
  auto* table = static_cast<pjrt::Api*>(api);
  if (table == nullptr || table->major_version != 0 || table->head.struct_size < sizeof(*table) ||
      !plugin.HasInData(table)) {
    static constinit Notice notice;
    notice.StartAndGive(
        "JAX's buffers have no shapes: vramtrace does not know this version of PJRT");
    return;
  }
  if (g_api.exchange(table) != nullptr) return;
  const KeepErrno keep_errno;
  const auto hook = [&](pjrt::Function function, Wrap* wrap) {
    return plugin.Repoint(&table->functions[function], wrap(table->functions[function]));
  };
  if (hook(pjrt::kDestroyLoadedExecutable, Thunks<DestroyExecutable, 1>::For))
    hook(pjrt::kExecute, Thunks<Execute, 1>::For);
  hook(pjrt::kBufferFromHost, Thunks<BufferFromHost, 1>::For);
  hook(pjrt::kCopyToDevice, Thunks<CopyBuffer, 2>::For);
  hook(pjrt::kCopyToMemory, Thunks<CopyBuffer, 2>::For);
}

}  // namespace vramtrace::shim::xla
