// A block of memory, and the layers that it counts in.
#pragma once

#include <array>

#include "replay/device.h"
#include "replay/sites.h"

namespace vramtrace {

enum class Layer { kDriver, kFramework, kInUse, kImported };
inline constexpr std::array kLayers = {Layer::kDriver, Layer::kFramework, Layer::kInUse,
                                       Layer::kImported};

// A bit for each layer.
using LayerSet = unsigned;
constexpr LayerSet BitOf(Layer layer) { return 1U << static_cast<int>(layer); }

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

// All that a block's role takes from its shape.
enum class ShapeKind : uint8_t { kNone, kUntyped, kTyped };

inline ShapeKind KindOf(const Shape* shape) {
  if (shape == nullptr) return ShapeKind::kNone;
  return shape->dtype == protocol::kUnknownDtype ? ShapeKind::kUntyped : ShapeKind::kTyped;
}

struct Block {
  // `shape` is the event's, if it has one.
  static Block Of(const Event& event, const Origin& origin, const Shape* shape);

  // Makes it the block of another event of the same call, whose shape is of the same kind.
  template <typename AnyEvent>
  void Repeat(const AnyEvent& event, const Shape* its_shape) {
    address = event.address;
    own_bytes = bytes = event.bytes;
    born_us = event.time_us;
    const ShapeKind kind = KindOf(its_shape);
    // A segment can be just the size of the tensor that it was taken for.
    if (kind == ShapeKind::kNone || (kind == ShapeKind::kTyped && role == Role::kSegment)) return;
    shape = event.shape;
    if (role == Role::kTensor) own_bytes = its_shape->storage_bytes;
  }

  LayerSet layers() const {
    if (role == Role::kImported) return BitOf(Layer::kImported);
    const LayerSet reserved = IsDriver(api) ? BitOf(Layer::kDriver) : 0;
    if (!IsInUse(role)) return reserved;
    return reserved | BitOf(Layer::kInUse) | (role != Role::kDirect ? BitOf(Layer::kFramework) : 0);
  }
  bool In(Layer layer) const { return (layers() & BitOf(layer)) != 0; }

  uint64_t address = 0;    // Or a handle.
  uint64_t bytes = 0;      // As rounded by the allocator.
  uint64_t own_bytes = 0;  // As a tensor's shape has it, else the same.
  uint64_t stream = 0;
  uint64_t born_us = 0;
  SiteId site = 0;
  uint32_t native_stack = 0;
  uint32_t python_stack = 0;
  uint32_t context = 0;
  uint32_t extra_opens = 0;
  uint16_t name = 0;
  NameId library = 0;
  Device device;
  Api api = Api::kNone;
  Memory memory = Memory::kLinear;
  Role role = Role::kDirect;
  uint32_t shape = 0;
  uint32_t book = 0;  // Where Accounts counts it.
};

}  // namespace vramtrace
