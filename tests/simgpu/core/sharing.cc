#include "core/sharing.h"

#include <unistd.h>

#include "core/blocks.h"
#include "core/handles.h"
#include "core/tickets.h"

namespace simgpu {
namespace {

struct Opening {
  const Context* context;
  Ticket ticket;
  int references;
};

struct ExternalMemory {
  const Context* context;
  size_t bytes;
};

using Openings = std::map<void*, Opening>;

}  // namespace

Status GetIpcHandle(void* handle, void* address) {
  const auto block = BlockAround(address);
  if (!block || block->origin != Origin::kLinear) return kInvalidValue;
  Ticket ticket = NewTicket(block->place.device, block->bytes);
  ticket.serial = Number(block->address);
  return WriteTicket(handle, ticket);
}

Status OpenIpcHandle(void** address, const void* handle) {
  Context* context = nullptr;
  Ticket ticket{};
  if (const Status error = CurrentContext(&context)) return error;
  if (const Status error = ReadTicket(&ticket, handle)) return error;
  if (address == nullptr) return kInvalidValue;
  if (ticket.pid == getpid()) return kInvalidContext;
  if (ticket.Device() != context->device) return kPeerAccessUnsupported;
  const auto lock = Lock();
  for (auto& [known, opening] : Immortal<Openings>()) {
    if (opening.ticket.pid != ticket.pid || opening.ticket.serial != ticket.serial) {
      continue;
    }
    if (opening.context != context) return kInvalidContext;
    ++opening.references;
    return Give(address, known);
  }
  const Status status =
      Allocate(address, {ticket.bytes, {Place::kImported, context->device}, Origin::kIpc, context});
  if (status == kOk) Immortal<Openings>()[*address] = {context, ticket, 1};
  return status;
}

Status CloseIpcHandle(void* address) {
  const auto lock = Lock();
  const auto found = Immortal<Openings>().find(address);
  if (found == Immortal<Openings>().end()) return kInvalidValue;
  if (--found->second.references > 0) return kOk;
  Immortal<Openings>().erase(found);
  return Free(address, {Origin::kIpc});
}

Status ImportExternalMemory(Handle* memory, int descriptor, size_t bytes) {
  Context* context = nullptr;
  if (const Status error = CurrentContext(&context)) return error;
  if (memory == nullptr || bytes == 0 || close(descriptor) != 0) return kInvalidValue;
  const auto lock = Lock();
  return Give(memory, Handles<ExternalMemory>::Add(
                          std::make_shared<ExternalMemory>(ExternalMemory{context, bytes})));
}

Status MapExternalBuffer(void** address, Handle memory, size_t offset, size_t bytes) {
  const auto lock = Lock();
  const auto found = Handles<ExternalMemory>::Find(memory);
  if (found == nullptr) return kInvalidHandle;
  if (offset > found->bytes || bytes > found->bytes - offset) return kInvalidValue;
  const Place place{Place::kImported, found->context->device};
  return Allocate(address, {bytes, place, Origin::kExternal, found->context});
}

Status DestroyExternalMemory(Handle memory) {
  const auto lock = Lock();
  return Handles<ExternalMemory>::Remove(memory) ? kOk : kInvalidHandle;
}

void DropImportsOf(const Context& context) {
  const auto lock = Lock();
  std::erase_if(Immortal<Openings>(),
                [&](const auto& entry) { return entry.second.context == &context; });
  Handles<ExternalMemory>::RemoveIf(
      [&](const ExternalMemory& memory) { return memory.context == &context; });
}

}  // namespace simgpu
