// The hooks for pinned tensors. Their allocator caches blocks, reports nothing, and exports only
// the function that returns it. So the shim replaces its virtual `allocate`, and the deleter of
// each block that it returns.
//
// This relies on the layouts of c10::DataPtr and at::HostBlock. Each block is checked against them,
// and is left alone if it does not fit.
#include <algorithm>
#include <array>
#include <atomic>

#include "base/slow_lock.h"
#include "events/record_event.h"
#include "events/shape_hint.h"
#include "hooks/torch/abi.h"
#include "loader/elf_module.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::torch {
namespace {

using protocol::Action;
using protocol::DeviceKind;

// The first words of an at::HostBlock. Two adjacent ones are its size and its address; in some
// releases a mutex comes before them.
using HostBlock = std::array<uintptr_t, 8>;

using Deleter = void(HostBlock*);

// c10::DataPtr. The destructor makes the ABI return it through a hidden pointer, as PyTorch's is.
struct DataPtr {
  ~DataPtr() {}  // NOLINT(modernize-use-equals-default)

  uintptr_t data;
  Deleter* deleter;
  HostBlock* block;
  Device device;
};

using Allocate = DataPtr(void* allocator, size_t bytes);
constexpr size_t kAllocateSlot = 2;  // In the vtable, after the two forms of the destructor.

constinit std::atomic<Allocate*> g_allocate = nullptr;
constinit std::atomic<Deleter*> g_deleter = nullptr;
// Which word of a HostBlock is its address, or 0 until the first block shows that.
constinit std::atomic<size_t> g_address_at = 0;

void Record(Action action, const HostBlock& block, const ShapeView* shape, const void* caller) {
  const size_t at = g_address_at.load(std::memory_order_relaxed);
  protocol::Event event{.address = block[at],
                        .bytes = action == Action::kFree ? 0 : block[at - 1],
                        .device_index = 0,
                        .device_kind = DeviceKind::kPinned,
                        .action = action,
                        .api = protocol::Api::kTorch};
  RecordEvent(event, Stacks::kPythonIfAny, caller, {shape});
}

void DeletePinned(HostBlock* block) {
  if (block != nullptr) Record(Action::kFree, *block, nullptr, __builtin_return_address(0));
  g_deleter.load(std::memory_order_relaxed)(block);
}

bool IsKnownDeleter(Deleter* deleter) {
  if (deleter == g_deleter.load(std::memory_order_relaxed)) return deleter != nullptr;
  bool beside_allocate = false;
  VisitModuleAt(reinterpret_cast<void*>(g_allocate.load()), [&](const ElfModule& module) {
    beside_allocate = module.Contains(reinterpret_cast<void*>(deleter));
  });
  Deleter* known = nullptr;
  return beside_allocate && (g_deleter.compare_exchange_strong(known, deleter) || known == deleter);
}

bool IsKnownBlock(const DataPtr& pointer, size_t bytes) {
  if (pointer.block == nullptr || reinterpret_cast<uintptr_t>(pointer.block) == pointer.data)
    return false;
  const HostBlock& block = *pointer.block;
  size_t at = g_address_at.load(std::memory_order_relaxed);
  if (at == 0)
    at = static_cast<size_t>(std::find(block.begin() + 1, block.end(), pointer.data) -
                             block.begin());
  if (at == block.size() || block[at] != pointer.data || block[at - 1] < bytes) return false;
  g_address_at.store(at, std::memory_order_relaxed);
  return true;
}

DataPtr AllocatePinned(void* allocator, size_t bytes) {
  t_pins_segment = true;
  DataPtr pointer = g_allocate.load(std::memory_order_acquire)(allocator, bytes);
  t_pins_segment = false;
  if (pointer.data == 0) return pointer;
  if (!IsKnownDeleter(pointer.deleter) || !IsKnownBlock(pointer, bytes)) {
    static constinit Notice notice;
    notice.Give(
        "pinned tensors show only under --layer driver: this PyTorch's allocator is unknown");
    return pointer;
  }
  pointer.deleter = DeletePinned;
  ShapeHint* hint = ShapeHint::OfThisThread();
  Record(Action::kAllocate, *pointer.block,
         hint != nullptr ? hint->Take(DeviceKind::kPinned, bytes) : nullptr,
         __builtin_return_address(0));
  return pointer;
}

void* Watch(void* allocator) {
  if (allocator == nullptr || g_allocate.load(std::memory_order_relaxed) != nullptr)
    return allocator;
  const KeepErrno keep_errno;
  const SlowLock lock;
  if (g_allocate != nullptr) return allocator;
  void** slot = *static_cast<void***>(allocator) + kAllocateSlot;
  g_allocate = reinterpret_cast<Allocate*>(*slot);
  VisitModuleAt(slot, [slot](const ElfModule& module) {
    module.Repoint(slot, reinterpret_cast<void*>(AllocatePinned));
  });
  return allocator;
}

}  // namespace

VRAMTRACE_TORCH_HOOK(void*, HostAllocator, (int8_t device_type),
                     "_ZN2at16getHostAllocatorEN3c1010DeviceTypeE") {
  void* allocator = VRAMTRACE_REAL(HostAllocator)(device_type);
  return device_type == kCuda || device_type == kHip ? Watch(allocator) : allocator;
}

// PyTorch 2.7 has this getter in place of the one above.
VRAMTRACE_TORCH_HOOK(void*, CachingHostAllocator, (), "_ZN2at4cuda23getCachingHostAllocatorEv") {
  return Watch(VRAMTRACE_REAL(CachingHostAllocator)());
}

}  // namespace vramtrace::shim::torch
