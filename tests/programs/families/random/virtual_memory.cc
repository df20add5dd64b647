// Virtual memory, which CUDA has only in its driver.
#include <algorithm>

#include "random/actions.h"

#ifdef HIP
using Properties = HipAllocationProperties;
#define VIRTUAL(name, since, ...) RUNTIME(name, __VA_ARGS__)()
#else
using Properties = CUmemAllocationProp;
#define VIRTUAL(name, since, ...) DRIVER(cu##name, , since, __VA_ARGS__)()
#endif

namespace {

constexpr size_t kGranulesReserved = 6;

size_t EndOf(const Mapping& mapping) { return mapping.offset + mapping.memory.bytes; }

Reservation* AnyMappedReservation(Holdings& holdings) {
  if (holdings.reservations.empty()) return nullptr;
  Reservation& reservation = AnyOf(holdings.reservations);
  return reservation.mappings.empty() ? nullptr : &reservation;
}

}  // namespace

void CreatePhysical(Holdings& holdings) {
  Properties properties{};
  const int where = OneIn(4) ? AnyOf({2, 3}) : 1;  // The host, a node of it, or a device.
  properties.type = Convert<decltype(properties.type)>(1);
  properties.location = {Convert<decltype(properties.location.type)>(where),
                         where == 1 ? AnyDevice() : 0};
  const size_t bytes = OneIn(15) ? AnySize() : (Below(2) + 1) * kGranule;
  Handle handle = nullptr;
  if (VIRTUAL(MemCreate, 10020, Into(&handle), bytes, &properties, 0) != 0) return;
  holdings.references.push_back({handle, bytes, ++holdings.last_serial});
}

// The memory may be mapped already, and the place taken or too small.
void MapPhysical(Holdings& holdings) {
  if (holdings.references.empty()) return;
  if (holdings.reservations.size() < 3) {
    char* address = nullptr;
    const size_t bytes = kGranulesReserved * kGranule;
    if (VIRTUAL(MemAddressReserve, 10020, &address, bytes, 0, Handle(), 0) != 0) return;
    holdings.reservations.push_back({address, {}});
  }
  Reservation& reservation = AnyOf(holdings.reservations);
  auto& mappings = reservation.mappings;
  const size_t next = mappings.empty() ? 0 : EndOf(mappings.back());
  const Mapping mapping{OneIn(4) ? Below(kGranulesReserved) * kGranule : next,
                        AnyOf(holdings.references)};
  if (mapping.offset == kGranulesReserved * kGranule) return;
  char* address = reservation.address + mapping.offset;
  if (VIRTUAL(MemMap, 10020, address, mapping.memory.bytes, 0, mapping.memory.handle, 0) != 0)
    return;
  mappings.insert(std::ranges::upper_bound(mappings, mapping.offset, {}, &Mapping::offset),
                  mapping);
}

void RetainPhysical(Holdings& holdings) {
  Reservation* reservation = AnyMappedReservation(holdings);
  if (reservation == nullptr) return;
  const Mapping& mapping = AnyOf(reservation->mappings);
  Reference reference = mapping.memory;
  // HIP adds no reference, so it is asked only about memory that still has one.
  if (kIsHip &&
      std::ranges::count(holdings.references, reference.serial, &Reference::serial) == 0) {
    return;
  }
  void* inside = reservation->address + mapping.offset + Below(reference.bytes);
  if (VIRTUAL(MemRetainAllocationHandle, 11000, &reference.handle, inside) == 0 && !kIsHip) {
    holdings.references.push_back(reference);
  }
}

void ReleasePhysical(Holdings& holdings) {
  Handle handle = holdings.references.empty() ? &holdings : TakeAny(holdings.references).handle;
  VIRTUAL(MemRelease, 10020, handle);
}

// Several mappings at once fail if there is a gap between them, and half of one always does.
void UnmapPhysical(Holdings& holdings) {
  Reservation* reservation = AnyMappedReservation(holdings);
  if (reservation == nullptr) return;
  auto& mappings = reservation->mappings;
  const auto first = mappings.begin() + static_cast<ptrdiff_t>(Below(mappings.size()));
  const auto last = first + static_cast<ptrdiff_t>(kIsHip ? 0 : Below(mappings.end() - first));
  const size_t bytes = OneIn(10) ? first->memory.bytes / 2 : EndOf(*last) - first->offset;
  if (VIRTUAL(MemUnmap, 10020, reservation->address + first->offset, bytes) != 0) return;
  mappings.erase(first, last + 1);
  if (!mappings.empty()) return;
  VIRTUAL(MemAddressFree, 10020, reservation->address, kGranulesReserved * kGranule);
  holdings.reservations.erase(holdings.reservations.begin() +
                              (reservation - holdings.reservations.data()));
}
