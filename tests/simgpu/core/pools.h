// Memory pools, and the stream-ordered allocations that come from them.
#pragma once

#include <optional>

#include "core/blocks.h"
#include "core/streams.h"

namespace simgpu {

// What a pool holds. The types are those of CUmemAllocationType.
struct PoolKey {
  enum Type { kPinned = 1, kManaged = 2 };

  Location location;
  int type = kPinned;
};

inline PoolKey DevicePoolKey(int device) { return {{Location::kDevice, device}}; }

Status CreatePool(Handle* pool, PoolKey key, unsigned handle_types, size_t max_bytes);
// Its memory goes with its last allocation.
Status DestroyPool(Handle pool);
// What has been allocated from them stays.
void DestroyPoolsOn(int device);

Status GetDefaultPool(Handle* pool, PoolKey key);
Status GetCurrentPool(Handle* pool, PoolKey key);
Status SetCurrentPool(Handle pool, PoolKey key);

// The attributes are those of CUmemPool_attribute.
Status GetPoolAttribute(Handle pool, int attribute, void* value);
Status SetPoolAttribute(Handle pool, int attribute, const void* value);
Status TrimPool(Handle pool, size_t bytes_to_keep);
// What any synchronisation does.
void TrimPoolsToThresholds();
Status SynchronizeStream(StreamName name);
Status SynchronizeContext(const Context& context);

// Without `pool`, from the current pool of the stream's device. During capture both only add nodes.
Status AllocateAsync(void** address, size_t bytes, std::optional<Handle> pool, StreamName name);
Status FreeAsync(void* address, StreamName name, std::initializer_list<Origin> origins);

Status ExportPool(void* descriptor, Handle pool, unsigned handle_type);
Status ImportPool(Handle* pool, void* descriptor, unsigned handle_type);
Status ExportPoolPointer(void* ticket, void* address);
Status ImportPoolPointer(void** address, Handle pool, const void* ticket);

}  // namespace simgpu
