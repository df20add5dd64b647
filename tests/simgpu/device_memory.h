// The simulated devices' memory: host pages, charged against a capacity.
//
// SIMGPU_DEVICES sets the number of devices (default 2), and SIMGPU_CAPACITY the bytes of each
// (default 16 GiB).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace simgpu {

inline constexpr int kPinnedHost = -1;

struct Allocation {
  uintptr_t address;
  size_t bytes;
  int device;
};

int DeviceCount();
size_t Capacity();
size_t UsedBytes(int device);

// Null if the device is full. A small block that is freed is the next to be handed out, to
// whichever thread asks.
void* Allocate(int device, size_t bytes);

// False if no allocation starts there.
bool Free(void* address);

std::optional<Allocation> AllocationAt(const void* address);

}  // namespace simgpu
