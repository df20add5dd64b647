// Two counts of this process's memory. Charged bytes are what it has taken from a capacity, the
// reserves of pools included. Live bytes are those in allocations. The caller holds the lock.
#pragma once

#include <compare>

#include "core/common.h"

namespace simgpu {

struct Place {
  // Imported memory is someone else's, and is charged to nothing.
  enum Kind { kDevice, kPinned, kManaged, kImported };

  Kind kind;
  int device;

  auto operator<=>(const Place&) const = default;
};

// A CUmemLocation or a hipMemLocation.
struct Location {
  enum Type { kNone, kDevice, kHost, kHostNuma, kLocalityDomain = 6 };

  int type;
  int id;
};

template <typename VendorLocation>
Location LocationOf(const VendorLocation& location) {
  return {static_cast<int>(location.type), location.id};
}

Status FindPlace(Location location, bool managed, Place* place);

// False if the bytes do not fit.
bool Charge(Place place, size_t bytes);
void Refund(Place place, size_t bytes);
size_t FreeBytes(int device);

void AddLive(Place place, size_t bytes);
void RemoveLive(Place place, size_t bytes);

void CountContexts(int device, int change);

// Memory that a pool, or a device's graphs, take in large pieces and hand out in small ones.
class Reserve {
 public:
  struct Gauge {
    size_t current = 0;
    size_t high = 0;

    // `value` is a caller's 64 bits, which must be 0.
    Status ResetHigh(const void* value);
  };

  explicit Reserve(Place place) : place_(place) {}
  Reserve(const Reserve&) = delete;
  ~Reserve() { Refund(place_, reserved.current); }

  bool MakeRoomFor(size_t more);
  bool Take(size_t bytes);
  void PutBack(size_t bytes) { used.current -= bytes; }
  void TrimTo(size_t bytes);

  Gauge used;
  Gauge reserved;

 private:
  Place place_;
};

}  // namespace simgpu
