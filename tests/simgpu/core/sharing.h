// Memory that comes from other processes by IPC handles, and from other APIs as external memory.
#pragma once

#include "core/contexts.h"

namespace simgpu {

Status GetIpcHandle(void* handle, void* address);
// A second open gives the first's address, and needs its own close.
Status OpenIpcHandle(void** address, const void* handle);
Status CloseIpcHandle(void* address);

// Takes over the descriptor, which may be any file's.
Status ImportExternalMemory(Handle* memory, int descriptor, size_t bytes);
Status MapExternalBuffer(void** address, Handle memory, size_t offset, size_t bytes);
// Its buffers stay until they are freed.
Status DestroyExternalMemory(Handle memory);

void DropImportsOf(const Context& context);

}  // namespace simgpu
