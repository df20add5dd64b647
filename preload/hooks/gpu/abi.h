// The vendors' types, and the functions that the shim calls, declared without the vendors' headers.
// CUDA's driver, its runtime and HIP lay these out alike. vendor_abi_test.cc checks them against
// those headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace vramtrace::shim::gpu {

using Address = uint64_t;
using Handle = uint64_t;

// An argument that a hook forwards without reading it, as a whole register. At the end of a hook's
// parameters, it may also stand for an argument that only some of the hooked functions have.
enum class Word : uintptr_t {};

inline constexpr int kSuccess = 0;
inline constexpr int kCuErrorNotInitialized = 3;
inline constexpr int kCudaErrorInvalidValue = 1;
inline constexpr int kCudaErrorMemoryAllocation = 2;
inline constexpr int kCudaErrorInsufficientDriver = 35;
inline constexpr int kHipErrorNoDevice = 100;

inline constexpr Handle kLegacyStream = 1;
inline constexpr Handle kPerThreadStream = 2;
inline constexpr uint64_t kLookUpPerThread = 2;
inline constexpr int kCaptureActive = 1;
inline constexpr int kCaptureInvalidated = 2;
inline constexpr int kPointerDeviceOrdinal = 9;
inline constexpr unsigned kHipSignalMemory = 2;

struct Extent {
  size_t width;
  size_t height;
  size_t depth;
};

struct PitchedPointer {
  Address address;
  size_t pitch;
  size_t width;
  size_t height;
};

struct PointerAttributes {
  int type;
  int device;
  // Spare room, since the vendors' struct grows from release to release.
  std::array<uint64_t, 30> rest;
};

struct IpcHandle {
  std::array<char, 64> bytes;
};

inline constexpr unsigned kArrayLayered = 0x01;
inline constexpr unsigned kArrayCubemap = 0x04;
inline constexpr unsigned kArraySparse = 0x40;
inline constexpr unsigned kArrayDeferredMapping = 0x80;

struct ArrayDescriptor {
  size_t width;
  size_t height;
  int format;
  unsigned channels;
};

struct Array3dDescriptor {
  size_t width;
  size_t height;
  size_t depth;
  int format;
  unsigned channels;
  unsigned flags;
};

struct ChannelFormat {
  std::array<int, 4> bits;
  int kind;
};

struct ExternalBuffer {
  uint64_t offset;
  uint64_t bytes;
};

struct ExternalArray {
  uint64_t offset;
  Array3dDescriptor array;
  unsigned levels;
};

struct ExternalRuntimeArray {
  uint64_t offset;
  ChannelFormat format;
  Extent extent;
  unsigned flags;
  unsigned levels;
};

inline constexpr int kLocationDevice = 1;
inline constexpr int kLocationHost = 2;
inline constexpr int kLocationHostNumaCurrent = 4;
inline constexpr int kLocationLocalityDomain = 6;  // The first byte of its id is its device.
inline constexpr int kAllocationPinned = 1;
inline constexpr int kAllocationManaged = 2;

struct Location {
  int type;
  int id;
};

// The first fields of the properties of a pool, and of physical memory.
struct Properties {
  int type;
  int handle_types;
  Location location;
};

// The properties of physical memory, as early ROCm 5 lays them out.
struct EarlyHipProperties {
  uint8_t compression;
  Location location;
  int handle_type;
  int type;
};

struct AllocationNode {
  Properties pool;
  std::array<uint64_t, 11> unread;
  size_t bytes;
  Address address;
};

inline constexpr int kChildGraphNode = 4;
inline constexpr int kAllocationNode = 10;
inline constexpr int kFreeNode = 11;

struct NodeParameters {
  int type;
  std::array<int, 3> reserved;
  union {
    Handle child_graph;
    AllocationNode allocation;
    Address freed;
  };
};

using GetNumber = int(int* number);  // The current device, the count of devices, or a version.
using GetCurrentContext = int(Handle* context);
using GetPrimaryContextState = int(int device, unsigned* flags, int* active);
using GetUuid = int(void* uuid, int device);
using GetPciAddress = int(char* text, int size, int device);
using GetStreamDevice = int(Handle stream);
using GetAddressRange = int(Address* base, size_t* bytes, Address address);
using GetPointerAttribute = int(void* value, int attribute, Address address);
using GetPointerAttributes = int(PointerAttributes* attributes, Address address);
using GetProperties = int(void* properties, Handle physical);
using GetAllocationNode = int(Handle node, AllocationNode* parameters);
using GetCaptureInfo = int(Handle stream, int* status, uint64_t* id, Handle* graph,
                           const Handle** last_nodes, size_t* count);
using GetCaptureInfoWithEdges = int(Handle stream, int* status, uint64_t* id, Handle* graph,
                                    const Handle** last_nodes, const void** edges, size_t* count);

}  // namespace vramtrace::shim::gpu
