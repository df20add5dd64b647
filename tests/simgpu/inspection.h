// What the stand-ins for libcuda and libamdhip64 offer to tests, which find it with dlsym.
#pragma once

#include <cstddef>

#pragma GCC visibility push(default)
extern "C" {

// Bytes in live allocations. What pools and graphs hold in reserve is not counted.
size_t simgpu_device_bytes(int device);
size_t simgpu_pinned_bytes();
size_t simgpu_managed_bytes();
// Other processes' memory. An imported handle counts from its first mapping.
size_t simgpu_imported_bytes(int device);

// Fills the 64 bytes of an IPC handle, or of a pool's exported pointer, as another process would
// for an allocation of its own.
void simgpu_foreign_memory(void* handle, int device, size_t bytes);

// The same as a file descriptor, which can be imported as a pool or as virtual memory's handle.
int simgpu_foreign_descriptor(int device, size_t bytes);
}
#pragma GCC visibility pop
