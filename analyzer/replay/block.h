// A block of memory, and the layers that it counts in.
#pragma once

#include <array>
#include <cstdint>

#include "replay/device.h"
#include "replay/sites.h"

namespace vramtrace {

// The ways to sum a device's blocks.
enum class Layer {
  kDriver,     // What the process has taken from the driver: its reserved memory.
  kFramework,  // What allocators and pools have handed out.
  kInUse,      // The framework layer, and the driver's blocks that the program uses directly.
  kImported,   // Memory that another process or API owns.
};
inline constexpr std::array kLayers = {Layer::kDriver, Layer::kFramework, Layer::kInUse,
                                       Layer::kImported};

enum class Role : uint8_t {
  kDirect,  // Taken from the driver by the code that uses it.
  kTensor,
  kWorkspace,  // Scratch memory that a framework's allocator gave to a kernel or a library.
  kPooled,     // From a Metal heap, or from a pool that is not PyTorch's.
  // An allocator carves blocks from a segment. Leaving it out of what is in use is what keeps those
  // bytes from being counted twice.
  kSegment,
  kImported,
  kAsleep,  // A tensor whose allocator has unmapped the memory under it. It counts in no layer.
};

inline bool IsInUse(Role role) { return role < Role::kSegment; }

struct Block {
  // `shape` is the event's, or null.
  static Block Of(const Event& event, const Origin& origin, const Shape* shape);

  // PyTorch's, or a pool's block that has a shape.
  bool is_tensor() const {
    return role == Role::kTensor || (role == Role::kPooled && api == Api::kPool && shape != 0);
  }

  bool In(Layer layer) const {
    switch (layer) {
      case Layer::kDriver:
        return IsDriver(api) && role != Role::kImported;
      case Layer::kFramework:
        return IsInUse(role) && role != Role::kDirect;
      case Layer::kInUse:
        return IsInUse(role);
      case Layer::kImported:
        break;
    }
    return role == Role::kImported;
  }

  uint64_t address = 0;          // Or a handle.
  uint64_t bytes = 0;            // As rounded by the allocator.
  uint64_t requested_bytes = 0;  // Of a tensor's storage, before rounding. Else equal to `bytes`.
  uint64_t stream = 0;
  uint64_t allocated_us = 0;
  uint64_t serial = 0;  // Set by Accounts: numbers a process's allocations, from 1.
  SiteId site = 0;
  uint32_t native_stack = 0;
  uint32_t python_stack = 0;
  uint32_t context = 0;
  uint32_t extra_opens = 0;  // Of memory that stays until it is closed as often as it was opened.
  NameId name = 0;           // Of the function that allocated it, or of its pool.
  NameId library = 0;        // That called the function.
  Device device;
  Api api = Api::kNone;
  Memory memory = Memory::kLinear;
  Role role = Role::kDirect;
  FrameworkId framework = kNoFramework;
  bool is_captured = false;  // It was allocated while a graph was being captured.
  bool is_adopted = false;   // It was there before tracing began.
  uint32_t shape = 0;
  Labels labels = {};
  uint32_t counters = 0;  // Set by Accounts, which finds the block's sums by it.

  void Serialize(auto& archive) {
    archive(address, bytes, requested_bytes, stream, allocated_us, serial, site, native_stack,
            python_stack, context, extra_opens, name, library, device, api, memory, role, framework,
            is_captured, is_adopted, shape, labels, counters);
  }
};

}  // namespace vramtrace
