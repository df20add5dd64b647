// The simulated machine, as the SIMGPU_ variables describe it: see docs/internals/testing.md.
//
// A device is what a program numbers; a board is what NVML and ROCm SMI number.
#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace simgpu {

inline constexpr int kMaxDevices = 64;

int BoardCount();
int DeviceCount();
inline bool IsDevice(int device) { return device >= 0 && device < DeviceCount(); }

int BoardOf(int device);
// Negative if this process cannot see the board.
int DeviceOn(int board);

// Of each device, and of pinned and of managed memory.
size_t Capacity();
size_t ContextBytes();

std::array<unsigned char, 16> Uuid(int board);
inline int PciBus(int board) { return 0x10 + board; }
std::string PciBusId(int board);

}  // namespace simgpu
