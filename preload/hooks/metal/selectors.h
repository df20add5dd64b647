// The table of the methods through which Metal creates resources.
#pragma once

#include <array>
#include <cstdint>

namespace vramtrace::shim::metal {

// A kind of Metal object: what a method creates, or what it is sent to.
enum class Kind : uint8_t {
  kDevice,
  kHeap,
  kBuffer,
  kHostBuffer,  // A buffer that wraps pages which the program already has.
  kTexture,
  kImportedTexture,
  kOtherResource,
  kView,  // A view of memory that is counted elsewhere.
};

// Every argument of these methods is one word, and none has more than four.
using Arguments = std::array<uintptr_t, 4>;
inline constexpr int8_t kNotGiven = -1;

// One method that creates a resource.
struct Creator {
  Kind receiver;
  Kind makes;
  const char* selector;

  // The indexes of the arguments that hold the length, the descriptor and the offset.
  int8_t length = kNotGiven;
  int8_t descriptor = kNotGiven;
  int8_t offset = kNotGiven;  // An offset in the heap, or the address of host memory.
};

// The methods that make a view of a texture are not hooked: such views own nothing, and some of
// those methods take structures by value.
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
      // A sparse buffer reserves only addresses. Its pages come from a placement heap.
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
