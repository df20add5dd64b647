// Publishes the blocks that a process had before tracing began. PyTorch's allocator lists those on
// the GPU. Python's objects give their shapes and categories, and the tensors that it does not
// list.
#pragma once

#include <cstdint>

namespace vramtrace::shim::late {

// python/vramtrace/_start.py has the same two structures.
struct OldBlock {
  enum Kind : uint64_t { kTensor, kSegment, kGraphsSegment, kMappedSegment };

  uint64_t address;
  uint64_t bytes;
  uint64_t stream;
  uint64_t device;
  Kind kind;
  uint64_t shape;  // 0, for the shim to fill in.
};

struct Survey {
  enum Allocator : uint64_t { kCaching, kStreamOrdered, kUncached, kUnknown };

  OldBlock* segments;
  uint64_t segment_count;
  OldBlock* tensors;  // Sorted by address.
  uint64_t tensor_count;
  Allocator allocator;
  uint64_t is_rocm;
  const void* get_objects;  // gc.get_objects, or null if PyTorch is not in use.
};

// It needs the GIL, and keeps it: what it looks at would otherwise stay alive while others
// allocate.
void Adopt(const Survey& survey);

}  // namespace vramtrace::shim::late
