// A block of memory, and the layers that it counts in.
#pragma once

#include <array>

#include "replay/device.h"
#include "replay/sites.h"

namespace vramtrace {

enum class Layer { kDriver, kFramework, kInUse, kImported };
inline constexpr std::array kLayers = {Layer::kDriver, Layer::kFramework, Layer::kInUse,
                                       Layer::kImported};

enum class Role : uint8_t {
  kDirect,
  kTensor,
  kWorkspace,  // Scratch memory that PyTorch's allocator gave to a kernel or a library.
  kPooled,     // From a Metal heap, or from a pool that vramtrace.h reports.

  // An allocator carves blocks from a segment. Leaving it out of what is in use is what keeps those
  // bytes from being counted twice.
  kSegment,
  kImported,
};

inline bool IsInUse(Role role) { return role < Role::kSegment; }

struct Block {
  // `shape` is the event's, if it has one.
  static Block Of(const Event& event, const Origin& origin, const Shape* shape);

  bool In(Layer layer) const {
    if (role == Role::kImported) return layer == Layer::kImported;
    if (layer == Layer::kDriver) return IsDriver(api);
    if (layer == Layer::kFramework) return IsInUse(role) && role != Role::kDirect;
    return layer == Layer::kInUse && IsInUse(role);
  }

  uint64_t address = 0;    // Or a handle.
  uint64_t bytes = 0;      // As rounded by the allocator.
  uint64_t own_bytes = 0;  // As a tensor's shape has it, else the same.
  uint64_t stream = 0;
  uint64_t born_us = 0;
  SiteId site = 0;
  uint32_t native_stack = 0;
  uint32_t python_stack = 0;
  uint32_t shape = 0;
  uint32_t context = 0;
  uint32_t extra_opens = 0;
  uint16_t name = 0;
  NameId library = 0;
  Device device;
  Api api = Api::kNone;
  Memory memory = Memory::kLinear;
  Role role = Role::kDirect;
};

}  // namespace vramtrace
