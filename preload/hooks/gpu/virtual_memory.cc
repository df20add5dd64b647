// The hooks for virtual memory: physical memory that the program creates and maps itself. They
// record each map, retain and release, and the replay counts the references.
#include <array>
#include <cstring>

#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

// Before this version of HIP, hipMemRetainAllocationHandle only looks the handle up, and adds no
// reference. AMD changed that in February 2026, between HIP 7.2 and 7.12.
constexpr int kHipRetainsSince = 71200000;

Place PlaceOf(Call call, const void* properties) {
  if (properties == nullptr) return {};
  // Early ROCm 5 has another layout. At the offset of its `type`, the later layout has a pointer
  // that is null on Linux, which tells them apart.
  EarlyHipProperties early{};
  std::memcpy(&early, properties, sizeof(early));
  if (IsHip(call) && early.type == kAllocationPinned) return Place::Of(early.type, early.location);
  const auto* current = static_cast<const Properties*>(properties);
  return Place::Of(kAllocationPinned, current->location);
}

}  // namespace

int CreatePhysical(Call call, Handle* physical, size_t bytes, const void* properties, Word flags) {
  DriverCall traced(call);
  traced.Run(physical, bytes, properties, flags);
  return traced.Allocated(
      physical, {.bytes = bytes, .place = PlaceOf(call, properties), .memory = Memory::kPhysical});
}

int ImportPhysical(Call call, Handle* physical, Word shared, Word type) {
  DriverCall traced(call);
  if (!traced.Run(physical, shared, type) || physical == nullptr) return traced.status();
  std::array<uint64_t, 16> properties{};
  Query<GetProperties>(call,
                       IsHip(call) ? "hipMemGetAllocationPropertiesFromHandle"
                                   : "cuMemGetAllocationPropertiesFromHandle",
                       properties.data(), *physical);
  return traced.Allocated(
      physical,
      {.place = PlaceOf(call, properties.data()), .memory = Memory::kPhysical, .imported = true});
}

// A multicast object is mapped and released like physical memory, but only refers to memory that
// exists already. So it is recorded with 0 bytes.
int CreateMulticast(Call call, Handle* multicast, Word properties) {
  DriverCall traced(call);
  if (!traced.Run(multicast, properties)) return traced.status();
  return traced.Allocated(multicast, {.memory = Memory::kPhysical});
}

int RetainPhysical(Call call, Handle* physical, Address address) {
  DriverCall traced(call);
  if (traced.Run(physical, address) && physical != nullptr &&
      (!IsHip(call) || RuntimeVersion(call) >= kHipRetainsSince)) {
    traced.Publish({.address = address, .action = Action::kRetain, .object = *physical},
                   Stacks::kNone);
  }
  return traced.status();
}

int ReleasePhysical(Call call, Handle physical) {
  return DriverCall(call).RunFree(
      {.address = physical, .action = Action::kFree, .memory = Memory::kPhysical}, physical);
}

int Map(Call call, Address address, size_t bytes, size_t offset, Handle physical, Word flags) {
  DriverCall traced(call);
  if (traced.Run(address, bytes, offset, physical, flags)) {
    traced.Publish({.address = address,
                    .bytes = bytes,
                    .action = Action::kMap,
                    .object = physical,
                    .offset = offset});
  }
  return traced.status();
}

int Unmap(Call call, Address address, size_t bytes) {
  return DriverCall(call).RunFree({.address = address, .bytes = bytes, .action = Action::kUnmap},
                                  address, bytes);
}

}  // namespace vramtrace::shim::gpu
