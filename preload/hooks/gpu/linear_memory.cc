// The hooks for memory that has an address: plain, pitched, managed, pinned and registered.
#include <array>

#include "hooks/gpu/array_size.h"
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

template <typename... More>
int Allocate(Call call, Place place, Address* address, size_t bytes, More... more) {
  DriverCall traced(call);
  traced.Run(address, bytes, more...);
  return traced.Allocated(address, {.bytes = bytes, .place = place});
}

// Records a pitched allocation with its shape. Each row takes `pitch` bytes: the pitch that the
// call returned or, if it failed, the row's width.
template <size_t kRank>
int AllocatedRows(const DriverCall& traced, const Address* address, size_t pitch,
                  std::array<size_t, kRank> sizes) {
  std::array<int64_t, 2 * kRank> numbers{};
  uint64_t bytes = 1;
  for (size_t axis = kRank; axis-- > 0;) {
    numbers[axis] = static_cast<int64_t>(sizes[axis]);
    numbers[kRank + axis] = static_cast<int64_t>(bytes);
    bytes = SaturatedProduct(bytes, axis + 1 == kRank ? pitch : sizes[axis]);
  }
  const ShapeView shape{{bytes, 1, protocol::kUnknownDtype, kRank}, numbers};
  return traced.Allocated(address, {.bytes = bytes, .shape = &shape});
}

// Most programs call only these two, so everything that they call is inlined into them.
[[gnu::flatten, gnu::noinline]] int TraceAllocation(Call call, Address* address, size_t bytes) {
  return Allocate(call, {}, address, bytes);
}

[[gnu::flatten, gnu::noinline]] int TraceFree(Call call, Address address) {
  return DriverCall(call).RunFree({.address = address, .action = Action::kFree}, address);
}

}  // namespace

[[gnu::flatten]] int AllocateDevice(Call call, Address* address, size_t bytes) {
  return DriverCall::IsKnownNested(call) ? call.Forward(address, bytes)
                                         : TraceAllocation(call, address, bytes);
}

int AllocateWithFlags(Call call, Address* address, size_t bytes, unsigned flags) {
  return Allocate(call, flags == kHipSignalMemory ? kPinned : Place{}, address, bytes, flags);
}

int AllocatePitched(Call call, Address* address, size_t* pitch, size_t width, size_t height,
                    Word element_bytes) {
  DriverCall traced(call);
  const bool has_pitch =
      traced.Run(address, pitch, width, height, element_bytes) && pitch != nullptr;
  return AllocatedRows<2>(traced, address, has_pitch ? *pitch : width, {height, width});
}

int Allocate3d(Call call, PitchedPointer* pointer, Extent extent) {
  DriverCall traced(call);
  const bool has_pitch = traced.Run(pointer, extent) && pointer != nullptr;
  return AllocatedRows<3>(traced, has_pitch ? &pointer->address : nullptr,
                          has_pitch ? pointer->pitch : extent.width,
                          {extent.depth, extent.height, extent.width});
}

int AllocateManaged(Call call, Address* address, size_t bytes, Word flags) {
  return Allocate(call, kManaged, address, bytes, flags);
}

int AllocatePinned(Call call, Address* address, size_t bytes, Word flags) {
  return Allocate(call, kPinned, address, bytes, flags);
}

int Register(Call call, Address address, size_t bytes, Word flags) {
  DriverCall traced(call);
  traced.Run(address, bytes, flags);
  return traced.Allocated(&address, {.bytes = bytes, .place = kPinned});
}

[[gnu::flatten]] int Free(Call call, Address address) {
  return DriverCall::IsKnownNested(call) ? call.Forward(address) : TraceFree(call, address);
}

}  // namespace vramtrace::shim::gpu
