// What one process hands another to share memory. A ticket carries the size and the board, and not
// the contents: the importer gets pages of its own.
#pragma once

#include "core/common.h"

namespace simgpu {

// The only type of shareable handle that the simulated devices have.
inline constexpr unsigned kFileDescriptor = 1;

struct Ticket {
  uint64_t magic;
  int64_t pid;
  uint64_t serial;
  uint64_t bytes;
  int64_t board;

  int Device() const;
};

Ticket NewTicket(int device, size_t bytes);

// In the 64 bytes of a vendor's handle.
Status WriteTicket(void* handle, const Ticket& ticket);
Status ReadTicket(Ticket* ticket, const void* handle);

// As the vendors pass them: a pointer to the descriptor out, and the descriptor as a pointer in.
Status ExportDescriptor(void* descriptor, const Ticket& ticket);
Status ImportDescriptor(Ticket* ticket, void* descriptor, unsigned handle_type);

}  // namespace simgpu
