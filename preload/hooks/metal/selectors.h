// The methods through which Metal hands out resources.
#pragma once

#include <array>
#include <cstdint>

namespace vramtrace::shim::metal {

// What a method makes, and with kDevice also what it is sent to.
enum class Kind : uint8_t {
  kDevice,
  kHeap,
  kBuffer,
  kHostBuffer,  // Around pages that the program has already.
  kTexture,
  kImportedTexture,
  kOtherResource,
  kView,  // Of memory that is counted elsewhere.
};

// Every argument of these methods is one word, and none has more than four.
using Arguments = std::array<uintptr_t, 4>;
inline constexpr int8_t kNotGiven = -1;

struct Creator {
  Kind receiver;
  Kind makes;
  const char* selector;

  // Which argument says what.
  int8_t length = kNotGiven;
  int8_t descriptor = kNotGiven;
  int8_t offset = kNotGiven;  // In the heap, or in the host's address space.
};

// A texture's own views are left out: they own nothing, and some take structures by value.
// clang-format off
inline constexpr auto kCreators = [] {
  using enum Kind;
  constexpr int8_t kNo = kNotGiven;
  return std::to_array<Creator>({
      {kDevice, kBuffer, "newBufferWithLength:options:", 0},
      {kDevice, kBuffer, "newBufferWithBytes:length:options:", 1},
      {kDevice, kHostBuffer, "newBufferWithBytesNoCopy:length:options:deallocator:", 1, kNo, 0},
      {kDevice, kTexture, "newTextureWithDescriptor:", kNo, 0},
      {kDevice, kTexture, "newSharedTextureWithDescriptor:", kNo, 0},
      {kDevice, kImportedTexture, "newTextureWithDescriptor:iosurface:plane:", kNo, 0},
      {kDevice, kImportedTexture, "newSharedTextureWithHandle:"},
      {kDevice, kHeap, "newHeapWithDescriptor:", kNo, 0},
      {kDevice, kOtherResource, "newAccelerationStructureWithSize:", 0},
      {kDevice, kOtherResource, "newAccelerationStructureWithDescriptor:"},
      {kDevice, kOtherResource, "newIndirectCommandBufferWithDescriptor:maxCommandCount:options:"},
      {kDevice, kOtherResource, "newTensorWithDescriptor:error:"},
      // Only addresses: its pages come from a placement heap.
      {kDevice, kView, "newBufferWithLength:options:placementSparsePageSize:"},

      {kHeap, kBuffer, "newBufferWithLength:options:", 0},
      {kHeap, kBuffer, "newBufferWithLength:options:offset:", 0, kNo, 2},
      {kHeap, kTexture, "newTextureWithDescriptor:", kNo, 0},
      {kHeap, kTexture, "newTextureWithDescriptor:offset:", kNo, 0, 1},
      {kHeap, kOtherResource, "newAccelerationStructureWithSize:", 0},
      {kHeap, kOtherResource, "newAccelerationStructureWithSize:offset:", 0, kNo, 1},
      {kHeap, kOtherResource, "newAccelerationStructureWithDescriptor:"},
      {kHeap, kOtherResource, "newAccelerationStructureWithDescriptor:offset:", kNo, kNo, 1},

      {kBuffer, kView, "newTextureWithDescriptor:offset:bytesPerRow:"},
      {kBuffer, kView, "newTensorWithDescriptor:offset:error:"},
  });
}();
// clang-format on

}  // namespace vramtrace::shim::metal
