#include "replay/block.h"

namespace vramtrace {
namespace {

bool HasDtype(const Shape* shape) {
  return shape != nullptr && shape->dtype != protocol::kUnknownDtype;
}

Role TensorOrWorkspace(const Origin& origin, const Shape* shape) {
  return shape == nullptr && origin.takes_workspaces ? Role::kWorkspace : Role::kTensor;
}

Role DriverRole(const Event& event, const Origin& origin, const Shape* shape) {
  if (!origin.in_framework_allocator) {
    // An allocator that is plugged into PyTorch reports nothing, but the size is a tensor's.
    return HasDtype(shape) ? Role::kTensor : Role::kDirect;
  }
  const bool uncached = origin.bypasses_cache || (event.flags & protocol::kUncached) != 0;
  const bool handed_out =
      event.memory == Memory::kStreamOrdered || (uncached && event.memory == Memory::kLinear);
  return handed_out ? TensorOrWorkspace(origin, shape) : Role::kSegment;
}

Role RoleOf(const Event& event, const Origin& origin, const Shape* shape) {
  if ((event.flags & protocol::kImported) != 0) return Role::kImported;
  if ((event.flags & protocol::kSegment) != 0) return Role::kSegment;
  if (IsDriver(event.api)) return DriverRole(event, origin, shape);
  if (event.api == Api::kHostBuffer) return Role::kDirect;
  if (event.api == Api::kPool || event.api == Api::kMetalHeap) return Role::kPooled;
  return Device::Of(event).is_gpu() ? TensorOrWorkspace(origin, shape) : Role::kTensor;
}

FrameworkId FrameworkOf(const Event& event, Role role, const Origin& origin) {
  if (role == Role::kTensor || role == Role::kWorkspace) return kPyTorch;
  return event.api == Api::kMetalHeap ? kNoFramework : origin.framework;
}

Labels LabelsOf(const Event& event, Role role, const Origin& origin) {
  Labels labels = origin.labels;
  labels.member = event.module();
  if (role == Role::kWorkspace) labels.category = Category::kWorkspace;
  if (role != Role::kTensor && role != Role::kWorkspace)
    labels.category = origin.communicates ? Category::kCommunication : Category::kOther;
  if (event.category_plus_one - 1U < kCategories)
    labels.category = static_cast<Category>(event.category_plus_one - 1);
  return labels;
}

}  // namespace

Block Block::Of(const Event& event, const Origin& origin, const Shape* shape) {
  const Role role = RoleOf(event, origin, shape);
  // A segment can be just the size of the tensor that it was taken for, and so come with its shape.
  if (role == Role::kSegment && HasDtype(shape)) shape = nullptr;
  const bool is_from_static_runtime = event.api == Api::kCudaDriver && origin.runtime_entry != 0;
  // Of plain memory the event has the framework's current stream, which matters only to its cache.
  const bool has_stream =
      role == Role::kSegment || event.memory == Memory::kStreamOrdered || !IsDriver(event.api);
  return {.address = event.address,
          .bytes = event.bytes,
          .requested_bytes = shape != nullptr && (role == Role::kTensor || event.api == Api::kPool)
                                 ? shape->storage_bytes
                                 : event.bytes,
          .stream = has_stream ? event.stream : 0,
          .allocated_us = event.time_us,
          .site = origin.site,
          .native_stack = event.native_stack,
          .python_stack = event.python_stack,
          .context = IsDriver(event.api) ? event.context : 0,
          .name = is_from_static_runtime ? origin.runtime_entry : origin.name,
          .library = origin.library,
          .device = Device::Of(event),
          .api = event.api,
          .memory = event.memory,
          .role = role,
          .framework = FrameworkOf(event, role, origin),
          .is_captured = (event.flags & protocol::kCaptured) != 0,
          .shape = shape != nullptr ? event.shape : 0,
          .labels = LabelsOf(event, role, origin)};
}

}  // namespace vramtrace
