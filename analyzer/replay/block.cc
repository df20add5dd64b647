#include "replay/block.h"

namespace vramtrace {
namespace {

Role TorchRole(const Origin& origin, ShapeKind shape) {
  return shape == ShapeKind::kNone && origin.takes_workspaces ? Role::kWorkspace : Role::kTensor;
}

Role DriverRole(const Event& event, const Origin& origin, ShapeKind shape) {
  if (!origin.in_framework_allocator) {
    // An allocator that is plugged into PyTorch reports nothing, but the size is a tensor's.
    return shape == ShapeKind::kTyped ? Role::kTensor : Role::kDirect;
  }
  const bool uncached = origin.bypasses_cache || (event.flags & protocol::kUncached) != 0;
  const bool handed_out =
      event.memory == Memory::kStreamOrdered || (uncached && event.memory == Memory::kLinear);
  return handed_out ? TorchRole(origin, shape) : Role::kSegment;
}

Role RoleOf(const Event& event, const Origin& origin, ShapeKind shape) {
  if ((event.flags & protocol::kImported) != 0) return Role::kImported;
  if ((event.flags & protocol::kSegment) != 0) return Role::kSegment;
  if (IsDriver(event.api)) return DriverRole(event, origin, shape);
  if (event.api == Api::kPool || event.api == Api::kMetalHeap) return Role::kPooled;
  const bool on_gpu = Device::Of(event).is_gpu();
  return on_gpu ? TorchRole(origin, shape) : Role::kTensor;
}

}  // namespace

Block Block::Of(const Event& event, const Origin& origin, const Shape* shape) {
  const bool renamed = event.api == Api::kCudaDriver && origin.runtime_entry != 0;
  Block block{.stream = event.stream,
              .site = origin.site,
              .native_stack = event.native_stack,
              .python_stack = event.python_stack,
              .context = event.context,
              .name = renamed ? origin.runtime_entry : origin.name,
              .library = origin.library,
              .device = Device::Of(event),
              .api = event.api,
              .memory = event.memory,
              .role = RoleOf(event, origin, KindOf(shape))};
  block.Repeat(event, shape);
  return block;
}

}  // namespace vramtrace
