#include "core/virtual_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "core/handles.h"
#include "core/tickets.h"

namespace simgpu {
namespace {

// Its pages are shared ones, so that each of its mappings shows the same contents.
struct Physical {
  Physical(Place where, size_t size, PhysicalProperties given)
      : place(where), bytes(size), properties(given) {}
  Physical(const Physical&) = delete;

  ~Physical() {
    if (pages != MAP_FAILED) munmap(pages, bytes);
    if (live) RemoveLive(place, bytes);
    Refund(place, bytes);
  }

  void CountAsLive() {
    if (!live) AddLive(place, bytes);
    live = true;
  }

  Place place;
  size_t bytes;
  PhysicalProperties properties;
  void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Handle handle = nullptr;
  int references = 1;
  bool live = false;
};

struct Mapping {
  size_t bytes;
  std::shared_ptr<Physical> physical;
};

struct Reservation {
  size_t bytes;
};

using Mappings = std::map<uintptr_t, Mapping>;
using Reservations = std::map<uintptr_t, Reservation>;

void* MapNothing(void* address, size_t bytes, int flags) {
  return mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
              0);
}

// The entry whose range holds the address, or null.
template <typename Ranges>
const typename Ranges::value_type* Around(uintptr_t address) {
  auto after = Immortal<Ranges>().upper_bound(address);
  if (after == Immortal<Ranges>().begin()) return nullptr;
  --after;
  return address - after->first < after->second.bytes ? &*after : nullptr;
}

bool AnyIsMapped(uintptr_t start, size_t bytes) {
  const auto next = Immortal<Mappings>().lower_bound(start);
  return Around<Mappings>(start) != nullptr ||
         (next != Immortal<Mappings>().end() && next->first - start < bytes);
}

bool IsWholeMappings(uintptr_t start, size_t bytes) {
  size_t covered = 0;
  while (covered < bytes) {
    const auto found = Immortal<Mappings>().find(start + covered);
    if (found == Immortal<Mappings>().end()) return false;
    covered += found->second.bytes;
  }
  return covered == bytes && bytes > 0;
}

Status Add(Handle* handle, Place place, size_t bytes, PhysicalProperties properties) {
  if (handle == nullptr || bytes == 0 || bytes % kGranularity != 0) return kInvalidValue;
  const auto lock = Lock();
  if (!Charge(place, bytes)) return kOutOfMemory;
  const auto physical = std::make_shared<Physical>(place, bytes, properties);
  if (physical->pages == MAP_FAILED) return kOutOfMemory;
  if (place.kind != Place::kImported) physical->CountAsLive();
  physical->handle = Handles<Physical>::Add(physical);
  return Give(handle, physical->handle);
}

// Gives a handle back to memory that only its mappings have kept: the old value, if it is spare.
void Revive(const std::shared_ptr<Physical>& physical) {
  if (std::erase(Immortal<SpareHandles>(), physical->handle) == 0) physical->handle = NewHandle();
  Handles<Physical>::Add(physical, physical->handle);
}

}  // namespace

Status ReserveAddresses(void** address, size_t bytes, size_t alignment) {
  if (address == nullptr || bytes == 0 || bytes % kGranularity != 0 ||
      (alignment != 0 && !std::has_single_bit(alignment))) {
    return kInvalidValue;
  }
  alignment = std::max(alignment, kGranularity);
  void* wide =
      bytes < SIZE_MAX - alignment ? MapNothing(nullptr, bytes + alignment, 0) : MAP_FAILED;
  if (wide == MAP_FAILED) return kOutOfMemory;
  const uintptr_t start = RoundUp(Number(wide), alignment);
  if (start > Number(wide)) munmap(wide, start - Number(wide));
  munmap(Address(start + bytes), Number(wide) + alignment - start);
  const auto lock = Lock();
  Immortal<Reservations>()[start] = {bytes};
  return Give(address, Address(start));
}

Status FreeAddresses(void* address, size_t bytes) {
  const auto lock = Lock();
  const auto found = Immortal<Reservations>().find(Number(address));
  if (found == Immortal<Reservations>().end() || found->second.bytes != bytes ||
      AnyIsMapped(Number(address), bytes)) {
    return kInvalidValue;
  }
  Immortal<Reservations>().erase(found);
  munmap(address, bytes);
  return kOk;
}

Status CreatePhysical(Handle* handle, size_t bytes, PhysicalProperties properties) {
  Place place{};
  if (const Status error = FindPlace(properties.location, false, &place)) return error;
  if (properties.handle_types > kFileDescriptor) return kNotSupported;
  return Add(handle, place, bytes, properties);
}

Status ReleasePhysical(Handle handle) {
  const auto lock = Lock();
  const auto physical = Handles<Physical>::Find(handle);
  if (physical == nullptr) return kInvalidValue;
  if (--physical->references == 0) Handles<Physical>::Remove(handle);
  return kOk;
}

Status FindPhysical(Handle* handle, const void* address, bool retain) {
  const auto lock = Lock();
  const auto* mapping = Around<Mappings>(Number(address));
  if (handle == nullptr || mapping == nullptr) return kInvalidValue;
  const auto& physical = mapping->second.physical;
  if (retain && physical->references++ == 0) Revive(physical);
  return Give(handle, physical->handle);
}

Status GetPhysicalProperties(Handle handle, PhysicalProperties* properties) {
  const auto lock = Lock();
  const auto physical = Handles<Physical>::Find(handle);
  return physical != nullptr ? Give(properties, physical->properties) : kInvalidValue;
}

Status ExportPhysical(void* descriptor, Handle handle, unsigned handle_type) {
  const auto lock = Lock();
  const auto physical = Handles<Physical>::Find(handle);
  if (physical == nullptr || (physical->properties.handle_types & handle_type) == 0) {
    return kInvalidValue;
  }
  return ExportDescriptor(descriptor, NewTicket(physical->place.device, physical->bytes));
}

Status ImportPhysical(Handle* handle, void* descriptor, unsigned handle_type) {
  Ticket ticket{};
  if (const Status error = ImportDescriptor(&ticket, descriptor, handle_type)) return error;
  return Add(handle, {Place::kImported, ticket.Device()}, ticket.bytes,
             {{Location::kDevice, ticket.Device()}, handle_type});
}

Status Map(void* address, size_t bytes, size_t offset, Handle handle) {
  const auto lock = Lock();
  const uintptr_t start = Number(address);
  const auto physical = Handles<Physical>::Find(handle);
  const auto* reservation = Around<Reservations>(start);
  if (physical == nullptr || reservation == nullptr || bytes == 0 || bytes > physical->bytes ||
      (start | bytes) % kGranularity != 0 ||
      start + bytes > reservation->first + reservation->second.bytes || AnyIsMapped(start, bytes)) {
    return kInvalidValue;
  }
  if (offset != 0 || bytes != physical->bytes) return kNotSupported;
  // With an old size of 0, this makes a second mapping of the same pages.
  if (mremap(physical->pages, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED) {
    return kOutOfMemory;
  }
  physical->CountAsLive();
  Immortal<Mappings>()[start] = {bytes, physical};
  return kOk;
}

Status Unmap(void* address, size_t bytes) {
  const auto lock = Lock();
  if (!IsWholeMappings(Number(address), bytes)) return kInvalidValue;
  auto& mappings = Immortal<Mappings>();
  mappings.erase(mappings.find(Number(address)), mappings.lower_bound(Number(address) + bytes));
  MapNothing(address, bytes, MAP_FIXED);
  return kOk;
}

Status SetAccess(void* address, size_t bytes, bool allowed) {
  const auto lock = Lock();
  if (!IsWholeMappings(Number(address), bytes)) return kInvalidValue;
  const int protection = allowed ? PROT_READ | PROT_WRITE : PROT_NONE;
  return mprotect(address, bytes, protection) == 0 ? kOk : kOutOfMemory;
}

std::optional<Block> MemoryAround(const void* address) {
  const auto lock = Lock();
  const auto* entry = Around<Mappings>(Number(address));
  if (entry == nullptr) return BlockAround(address);
  const auto& [start, mapping] = *entry;
  return Block{mapping.bytes, mapping.physical->place, Origin::kMapped, nullptr, Address(start)};
}

}  // namespace simgpu
