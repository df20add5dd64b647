// Executable graphs, and the memory that their launches take.
#pragma once

#include "core/streams.h"

namespace simgpu {

Status Instantiate(Handle* executable, Handle graph, uint64_t flags);
// What its launches have allocated stays.
Status DestroyExecutable(Handle executable);
Status Upload(Handle executable, StreamName stream);
// A launch that fails changes nothing.
Status Launch(Handle executable, StreamName stream);

// The attributes are those of CUgraphMem_attribute.
Status GetGraphMemory(int device, int attribute, void* value);
Status ResetGraphMemory(int device, int attribute, const void* value);
Status TrimGraphMemory(int device);

}  // namespace simgpu
