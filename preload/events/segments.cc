#include "events/segments.h"

#include "base/intern_table.h"
#include "base/slow_lock.h"

namespace vramtrace::shim {
namespace {

// The kind of each allocator's device plus 1, above its index.
constinit InternTable g_devices(12);

Key KeyOfAllocator(const void* allocator) { return {reinterpret_cast<uintptr_t>(allocator), 0}; }

}  // namespace

// The device is noted before the allocator has the segment, and so before another thread can get a
// block of it.
[[gnu::noinline]] void SegmentScope::Flag(protocol::Event& event) {
  if (event.action != protocol::Action::kAllocateFailed || t_innermost_.failure != kIsFatal)
    event.flags |= protocol::kSegment;
  if (t_innermost_.allocator == nullptr) return;
  const SlowLock lock;
  g_devices.Set(KeyOfAllocator(t_innermost_.allocator),
                (static_cast<uint64_t>(event.device_kind) + 1) << 16 |
                    static_cast<uint16_t>(event.device_index));
}

std::optional<protocol::NamedDevice> DeviceOfAllocator(const void* allocator) {
  const uint64_t device = g_devices.Find(KeyOfAllocator(allocator));
  if (device == 0) return std::nullopt;
  return protocol::NamedDevice{static_cast<protocol::DeviceKind>((device >> 16) - 1),
                               static_cast<int16_t>(device)};
}

}  // namespace vramtrace::shim
