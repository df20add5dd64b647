#include "hooks/xla/allocator.h"

#include <array>
#include <cstring>

#include "events/pool_event.h"
#include "events/segments.h"
#include "hooks/xla/open_call.h"
#include "host/text.h"
#include "loader/real_function.h"

namespace vramtrace::shim::xla {
namespace {

using protocol::Action;

// Room for either std::string. It is not trivial, so it is returned through a hidden pointer.
struct String {
  String(const String&) = delete;
  String& operator=(const String&) = delete;
  ~String() {}  // NOLINT(modernize-use-equals-default)

  alignas(void*) std::array<char, 32> bytes;
};

// An allocator that refuses its very first request has asked no driver. Its name, "GPU_0_bfc", is
// short enough to lie inside the string, which therefore needs no destructor.
[[gnu::noinline]] std::optional<protocol::NamedDevice> DeviceByName(const AllocatorClass& methods,
                                                                    void* allocator) {
  const bool is_gnu = methods.gnu_name != nullptr;
  if (!is_gnu && methods.llvm_name == nullptr) return std::nullopt;
  const String string =
      reinterpret_cast<String (*)(void*)>(is_gnu ? methods.gnu_name : methods.llvm_name)(allocator);
  std::string_view name(&string.bytes[is_gnu ? 16 : 1], 15);
  if (!protocol::StartsWith(name, "GPU_")) return std::nullopt;
  name.remove_prefix(4);
  auto device = protocol::ParseDevice(protocol::Slice(name, 0, name.find('_')));
  if (device && AnyDefinition("hipMalloc") != nullptr) device->kind = protocol::DeviceKind::kHip;
  return device;
}

}  // namespace

// An allocator for plain host memory asks no driver, and so is left out.
void* AllocateBlock(const AllocatorClass& methods, Original real, void* allocator, size_t alignment,
                    size_t bytes, const void* attributes) {
  void* address = nullptr;
  {
    const SegmentScope scope(allocator);
    address = real.Call<void*>(allocator, alignment, bytes, attributes);
  }
  // The attributes begin with `retry_on_failure`. A caller that clears it can do without.
  if (address == nullptr && (bytes == 0 || !*static_cast<const bool*>(attributes))) return nullptr;
  std::optional<protocol::NamedDevice> device = DeviceOfAllocator(allocator);
  if (address == nullptr) {
    ++g_failures;
    if (!device) device = DeviceByName(methods, allocator);
  }
  if (!device) return address;

  const ShapeView* shape = t_expected_shape;
  PoolBlock block{.pool = methods.pool,
                  .address = address,
                  .device = *device,
                  .bytes = bytes,
                  .shape = shape != nullptr && shape->head.storage_bytes == bytes ? shape : nullptr,
                  .callers_stack = OpenCall::Stack()};
  if (address != nullptr) {
    block.bytes = reinterpret_cast<size_t (*)(void*, void*)>(methods.size_of)(allocator, address);
    if (block.callers_stack != 0) block.place_in_call = OpenCall::TakePlace();
    if (protocol::IsGpu(device->kind)) {
      ++t_blocks;
      g_blocks.fetch_add(1, std::memory_order_relaxed);
    }
  }
  RecordPoolEvent(address != nullptr ? Action::kAllocate : Action::kAllocateFailed, block,
                  real.caller);
  return address;
}

void FreeBlock(const char* pool, Original real, void* allocator, void* address) {
  if (address != nullptr && DeviceOfAllocator(allocator))
    RecordPoolEvent(Action::kFree,
                    {.pool = pool, .address = address, .callers_stack = OpenCall::Stack()},
                    real.caller);
  real.Call<void>(allocator, address);
}

}  // namespace vramtrace::shim::xla
