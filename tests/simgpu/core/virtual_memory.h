// Virtual memory: physical memory by handle, and reserved addresses to map it at. It goes once it
// is both released and unmapped, and belongs to no context.
#pragma once

#include <optional>

#include "core/blocks.h"

namespace simgpu {

inline constexpr size_t kGranularity = size_t{2} << 20;

Status ReserveAddresses(void** address, size_t bytes, size_t alignment);
Status FreeAddresses(void* address, size_t bytes);

struct PhysicalProperties {
  Location location;
  unsigned handle_types;
};

Status CreatePhysical(Handle* handle, size_t bytes, PhysicalProperties properties);
// After the last release the handle's value may be given to other memory, mapped or not.
Status ReleasePhysical(Handle handle);
Status FindPhysical(Handle* handle, const void* address, bool retain);
Status GetPhysicalProperties(Handle handle, PhysicalProperties* properties);
// The descriptor holds no reference: nothing here sees it closed.
Status ExportPhysical(void* descriptor, Handle handle, unsigned handle_type);
Status ImportPhysical(Handle* handle, void* descriptor, unsigned handle_type);

Status Map(void* address, size_t bytes, size_t offset, Handle handle);
// Both take whole mappings, one or several in a row.
Status Unmap(void* address, size_t bytes);
Status SetAccess(void* address, size_t bytes, bool allowed);

// The block or the mapping that holds the address.
std::optional<Block> MemoryAround(const void* address);

}  // namespace simgpu
