#include "core/tickets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "core/machine.h"
#include "inspection.h"

namespace simgpu {
namespace {

constexpr uint64_t kMagic = 0x7469636b65743031;
constexpr size_t kHandleBytes = 64;

Ticket ForeignTicket(int device, size_t bytes) {
  Ticket ticket = NewTicket(device, bytes);
  ticket.pid = 0;
  return ticket;
}

}  // namespace

int Ticket::Device() const { return DeviceOn(static_cast<int>(board)); }

Ticket NewTicket(int device, size_t bytes) {
  static std::atomic<uint64_t> serial = 0;
  return {kMagic, getpid(), ++serial, bytes, BoardOf(device)};
}

Status WriteTicket(void* handle, const Ticket& ticket) {
  if (handle == nullptr) return kInvalidValue;
  std::memset(handle, 0, kHandleBytes);
  std::memcpy(handle, &ticket, sizeof(ticket));
  return kOk;
}

Status ReadTicket(Ticket* ticket, const void* handle) {
  if (handle == nullptr) return kInvalidValue;
  std::memcpy(ticket, handle, sizeof(*ticket));
  if (ticket->magic != kMagic) return kInvalidValue;
  return ticket->Device() >= 0 ? kOk : kInvalidDevice;
}

Status ExportDescriptor(void* descriptor, const Ticket& ticket) {
  if (descriptor == nullptr) return kInvalidValue;
  const int file = memfd_create("simgpu", 0);
  if (file < 0) return kOutOfMemory;
  if (write(file, &ticket, sizeof(ticket)) > 0) return Give(static_cast<int*>(descriptor), file);
  close(file);
  return kOutOfMemory;
}

Status ImportDescriptor(Ticket* ticket, void* descriptor, unsigned handle_type) {
  if (handle_type != kFileDescriptor) return kNotSupported;
  Ticket stored{};
  if (pread(static_cast<int>(Number(descriptor)), &stored, sizeof(stored), 0) <= 0) {
    return kInvalidValue;
  }
  return ReadTicket(ticket, &stored);
}

}  // namespace simgpu

void simgpu_foreign_memory(void* handle, int device, size_t bytes) {
  simgpu::WriteTicket(handle, simgpu::ForeignTicket(device, bytes));
}

int simgpu_foreign_descriptor(int device, size_t bytes) {
  int descriptor = -1;
  simgpu::ExportDescriptor(&descriptor, simgpu::ForeignTicket(device, bytes));
  return descriptor;
}
