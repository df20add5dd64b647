// The simulated machine, as the SIMGPU_ variables describe it: see docs/internals/testing.md.
//
// A device is what a program numbers; a board is what the monitors number.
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

// What NVIDIA's driver keeps of each board, beyond its capacity.
size_t DriverReserve();

// If not 0, each AMD board is an APU: this much is its VRAM, and its capacity is GTT.
size_t CarveOut();

// Whether each NVIDIA board is cut into MIG slices. A device is then its board's first slice.
bool HasSlices();

bool HasVirtualMemory();

int DriverVersion();

std::array<unsigned char, 16> Uuid(int board);
std::array<unsigned char, 16> SliceUuid(int board, int slice);
inline int PciBus(int board) { return 0x10 + board; }
std::string PciBusId(int board);

}  // namespace simgpu
