// What each process holds of each board, in files under $SIMGPU_STATE, so that the stand-ins for
// the vendors' monitors can read it from any other process.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace simgpu {

bool PublishingIsWanted();

// Without `bytes`, this process no longer uses the board.
void Publish(int board, std::optional<uint64_t> bytes);

struct BoardUser {
  uint32_t pid;  // As the kernel driver knows it, which in a container is not the process's own.
  uint64_t bytes;
};

// Those that are alive.
std::vector<BoardUser> UsersOf(int board);
uint64_t BytesUsedOn(int board);

// False where, as under WSL, the driver has no figure for a process.
bool KnowsBytesOfProcesses();

// Whether processes reach the boards through NVIDIA's MPS.
bool ProcessesAreMpsClients();

// Takes as long as SIMGPU_MONITOR_MS says, and then adds a byte to the file `monitor-calls`.
void ServeMonitorCall();

}  // namespace simgpu
