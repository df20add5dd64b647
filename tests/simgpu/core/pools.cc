#include "core/pools.h"

#include <array>
#include <tuple>

#include "core/blocks.h"
#include "core/capture.h"
#include "core/handles.h"
#include "core/tickets.h"

namespace simgpu {
namespace {

enum Attribute {
  kFirstReuseSwitch = 1,
  kReleaseThreshold = 4,
  kReserved,
  kReservedHigh,
  kUsed,
  kUsedHigh,
};

using Slot = std::tuple<int, int, int>;

struct Pool {
  Slot slot;
  Place place;
  unsigned handle_types = 0;
  size_t max_bytes = 0;
  std::shared_ptr<Reserve> reserve = std::make_shared<Reserve>(place);
  uint64_t threshold = 0;
  std::array<int, 3> reuse_switches = {1, 1, 1};
};

struct Choice {
  Handle standard = nullptr;
  Handle current = nullptr;
};

using Choices = std::map<Slot, Choice>;

Slot SlotOf(PoolKey key) {
  const bool has_id = key.location.type == Location::kDevice ||
                      key.location.type == Location::kHostNuma ||
                      key.location.type == Location::kLocalityDomain;
  return {key.type, key.location.type, has_id ? key.location.id : 0};
}

Status FindChoice(PoolKey key, Choice** choice) {
  *choice = &Immortal<Choices>()[SlotOf(key)];
  if ((*choice)->standard != nullptr) return kOk;
  if (const Status error = CreatePool(&(*choice)->standard, key, 0, 0)) return error;
  return Give(&(*choice)->current, (*choice)->standard);
}

// Runs `use` on a pool, under the lock.
template <typename Use>
Status WithPool(Handle handle, Use use) {
  const auto lock = Lock();
  const auto pool = Handles<Pool>::Find(handle);
  return pool != nullptr ? use(*pool) : kInvalidValue;
}

bool IsReuseSwitch(int attribute) {
  return attribute >= kFirstReuseSwitch && attribute < kReleaseThreshold;
}

}  // namespace

Status CreatePool(Handle* pool, PoolKey key, unsigned handle_types, size_t max_bytes) {
  if (pool == nullptr || (key.type != PoolKey::kPinned && key.type != PoolKey::kManaged) ||
      (key.location.type == Location::kHost && handle_types != 0)) {
    return kInvalidValue;
  }
  if (handle_types > kFileDescriptor) return kNotSupported;
  Place place{};
  if (const Status error = FindPlace(key.location, key.type == PoolKey::kManaged, &place)) {
    return error;
  }
  const auto lock = Lock();
  return Give(pool, Handles<Pool>::Add(
                        std::make_shared<Pool>(Pool{SlotOf(key), place, handle_types, max_bytes})));
}

Status DestroyPool(Handle pool) {
  return WithPool(pool, [&](Pool& found) {
    Choice& choice = Immortal<Choices>()[found.slot];
    if (pool == choice.standard) return kInvalidValue;
    if (pool == choice.current) choice.current = choice.standard;
    found.reserve->TrimTo(0);
    Handles<Pool>::Remove(pool);
    return kOk;
  });
}

void DestroyPoolsOn(int device) {
  const auto lock = Lock();
  Handles<Pool>::RemoveIf([&](const Pool& pool) {
    if (pool.place.device == device) Immortal<Choices>().erase(pool.slot);
    return pool.place.device == device;
  });
}

Status GetDefaultPool(Handle* pool, PoolKey key) {
  const auto lock = Lock();
  Choice* choice = nullptr;
  if (const Status error = FindChoice(key, &choice)) return error;
  return Give(pool, choice->standard);
}

Status GetCurrentPool(Handle* pool, PoolKey key) {
  const auto lock = Lock();
  Choice* choice = nullptr;
  if (const Status error = FindChoice(key, &choice)) return error;
  return Give(pool, choice->current);
}

Status SetCurrentPool(Handle pool, PoolKey key) {
  return WithPool(pool, [&](const Pool& found) {
    Choice* choice = nullptr;
    if (const Status error = FindChoice(key, &choice)) return error;
    return found.slot == SlotOf(key) ? Give(&choice->current, pool) : kInvalidValue;
  });
}

Status GetPoolAttribute(Handle pool, int attribute, void* value) {
  return WithPool(pool, [&](const Pool& found) {
    if (IsReuseSwitch(attribute)) {
      return Give(static_cast<int*>(value), found.reuse_switches[attribute - kFirstReuseSwitch]);
    }
    if (attribute < kReleaseThreshold || attribute > kUsedHigh) return kInvalidValue;
    const Reserve& reserve = *found.reserve;
    const std::array figures = {found.threshold, reserve.reserved.current, reserve.reserved.high,
                                reserve.used.current, reserve.used.high};
    return Give(static_cast<uint64_t*>(value), figures[attribute - kReleaseThreshold]);
  });
}

Status SetPoolAttribute(Handle pool, int attribute, const void* value) {
  if (value == nullptr) return kInvalidValue;
  return WithPool(pool, [&](Pool& found) {
    if (IsReuseSwitch(attribute)) {
      return Give(&found.reuse_switches[attribute - kFirstReuseSwitch],
                  *static_cast<const int*>(value));
    }
    if (attribute == kReservedHigh) return found.reserve->reserved.ResetHigh(value);
    if (attribute == kUsedHigh) return found.reserve->used.ResetHigh(value);
    if (attribute != kReleaseThreshold) return kInvalidValue;
    return Give(&found.threshold, *static_cast<const uint64_t*>(value));
  });
}

Status TrimPool(Handle pool, size_t bytes_to_keep) {
  return WithPool(pool, [&](const Pool& found) {
    found.reserve->TrimTo(bytes_to_keep);
    return kOk;
  });
}

void TrimPoolsToThresholds() {
  const auto lock = Lock();
  for (const auto& [handle, pool] : Handles<Pool>::All()) pool->reserve->TrimTo(pool->threshold);
}

Status SynchronizeStream(StreamName name) {
  const Status status = UseStreamOutsideCapture(name);
  if (status == kOk) TrimPoolsToThresholds();
  return status;
}

Status SynchronizeContext(const Context& context) {
  const Status status = CheckContextIsNotCapturing(context);
  if (status == kOk) TrimPoolsToThresholds();
  return status;
}

Status AllocateAsync(void** address, size_t bytes, std::optional<Handle> pool, StreamName name) {
  if (address == nullptr) return kInvalidValue;
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = UseStream(name, &stream)) return error;
  Handle chosen = pool.value_or(nullptr);
  if (!pool) GetCurrentPool(&chosen, DevicePoolKey(stream->context->device));
  return WithPool(chosen, [&](const Pool& found) {
    if (found.place.kind == Place::kImported) return kInvalidValue;
    if (bytes == 0) return Give(address, nullptr);
    if (stream->capture != nullptr) {
      Handle node = nullptr;
      const Status status = AddAllocationNode(&node, stream->capture->graph, stream->last_nodes,
                                              found.place, bytes, address);
      if (status == kOk) stream->last_nodes = {node};
      return status;
    }
    if (found.max_bytes != 0 && bytes > found.max_bytes - found.reserve->used.current) {
      return kOutOfMemory;
    }
    return Allocate(address,
                    {bytes, found.place, Origin::kPool, nullptr, nullptr, chosen, found.reserve});
  });
}

Status FreeAsync(void* address, StreamName name, std::initializer_list<Origin> origins) {
  const auto lock = Lock();
  std::shared_ptr<Stream> stream;
  if (const Status error = UseStream(name, &stream)) return error;
  if (address == nullptr) return kOk;
  if (stream->capture == nullptr) return Free(address, origins);
  Handle node = nullptr;
  const Status status = AddFreeNode(&node, stream->capture->graph, stream->last_nodes, address);
  if (status == kOk) stream->last_nodes = {node};
  return status;
}

Status ExportPool(void* descriptor, Handle pool, unsigned handle_type) {
  return WithPool(pool, [&](const Pool& found) {
    if ((found.handle_types & handle_type) == 0) return kInvalidValue;
    return ExportDescriptor(descriptor, NewTicket(found.place.device, 0));
  });
}

Status ImportPool(Handle* pool, void* descriptor, unsigned handle_type) {
  Ticket ticket{};
  if (const Status error = ImportDescriptor(&ticket, descriptor, handle_type)) return error;
  if (pool == nullptr) return kInvalidValue;
  const auto lock = Lock();
  const Pool imported{Slot(), {Place::kImported, ticket.Device()}};
  return Give(pool, Handles<Pool>::Add(std::make_shared<Pool>(imported)));
}

Status ExportPoolPointer(void* ticket, void* address) {
  const auto block = BlockAround(address);
  if (!block || block->origin != Origin::kPool) return kInvalidValue;
  return WriteTicket(ticket, NewTicket(block->place.device, block->bytes));
}

Status ImportPoolPointer(void** address, Handle pool, const void* ticket) {
  Ticket read{};
  if (const Status error = ReadTicket(&read, ticket)) return error;
  return WithPool(pool, [&](const Pool& found) {
    if (found.place != Place{Place::kImported, read.Device()}) return kInvalidValue;
    return Allocate(address, {read.bytes, found.place, Origin::kPool, nullptr, nullptr, pool});
  });
}

}  // namespace simgpu
