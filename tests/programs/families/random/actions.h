// What the program does: each action makes a few calls of one family, good and bad.
//
// Nothing here works out what a call should do. The simulated GPU's counts say that.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "random/calls.h"

// The last is left alone by CUDA's runtime, so that its primary context can see a last release.
inline constexpr int kDevices = 3;
inline constexpr size_t kGranule = size_t{2} << 20;

// Says which function frees a block.
enum class Kind { kLinear, kManaged, kPinned, kRegistered, kPooled, kOfGraph, kIpc };

struct Block {
  void* address;
  Kind kind;
};

struct Array {
  Handle handle;
  bool mipmapped;
};

// One reference to physical memory. Handles' values are reused, and serials are not.
struct Reference {
  Handle handle;
  size_t bytes;
  size_t serial;
};

struct Mapping {
  size_t offset;
  Reference memory;
};

struct Reservation {
  char* address;
  std::vector<Mapping> mappings;  // In order.
};

struct Graph {
  Handle graph;
  Handle executable;
  std::vector<void*> addresses;  // Those that it does not free.
};

using Ticket = std::array<char, 64>;

// What a thread may use. While threads run freely, each has its own and all in it is valid. While
// they take turns they share one, in which resets leave stale handles.
struct Holdings {
  bool taking_turns;
  std::vector<Block> blocks = {};
  std::vector<Array> arrays = {};
  std::vector<Handle> streams = {};
  std::vector<Handle> pools = {};
  std::vector<Reference> references = {};
  std::vector<Reservation> reservations = {};
  std::vector<Graph> graphs = {};
  std::vector<Ticket> tickets = {};
  size_t last_serial = 0;
};

using Action = void (*)(Holdings&);

inline thread_local int t_device = 0;
inline int AnyDevice() { return static_cast<int>(Below(kDevices - 1)); }

// A random size, which is sometimes 0 and sometimes more than a device has.
size_t AnySize();
// Returns `out`, or sometimes null as a bad argument.
inline void** Into(void** out) { return OneIn(40) ? nullptr : out; }
// Adds the block to `holdings` if the call succeeded.
void Keep(Holdings& holdings, int status, void* address, Kind kind);

void AllocateLinear(Holdings& holdings);
void AllocatePitched(Holdings& holdings);
void AllocateManaged(Holdings& holdings);
void AllocatePinned(Holdings& holdings);
void RegisterHostMemory(Holdings& holdings);
int FreeAs(Holdings& holdings, void* address, Kind kind);
bool IsAllocated(void* address);
void FreeBlock(Holdings& holdings);
void FreeWrongly(Holdings& holdings);
void TradeBlock(Holdings& holdings);

void CreateArray(Holdings& holdings);
void DestroyArray(Holdings& holdings);

Handle AnyStream(Holdings& holdings);
void ChangeStreams(Holdings& holdings);
void ChangePools(Holdings& holdings);
int AllocateOn(Handle stream, Handle pool, void** address);
int FreeOn(Handle stream, void* address);
void AllocateAsync(Holdings& holdings);

void CreatePhysical(Holdings& holdings);
void MapPhysical(Holdings& holdings);
void RetainPhysical(Holdings& holdings);
void ReleasePhysical(Holdings& holdings);
void UnmapPhysical(Holdings& holdings);

void BuildGraph(Holdings& holdings);
void LaunchGraph(Holdings& holdings);
void FreeGraphMemory(Holdings& holdings);
void DestroyGraph(Holdings& holdings);

void OpenIpcHandle(Holdings& holdings);
void ImportPoolPointer(Holdings& holdings);
void ImportPhysical(Holdings& holdings);
void MapExternalMemory(Holdings& holdings);

void UseCreatedContext(Holdings& holdings);
void UseLastDevice(Holdings& holdings);
void ResetDevice(Holdings& holdings);
