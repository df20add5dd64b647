#include "core/usage.h"

#include <algorithm>
#include <array>

#include "core/machine.h"
#include "core/published.h"
#include "inspection.h"

namespace simgpu {
namespace {

constexpr size_t kReserveUnit = size_t{2} << 20;

struct Counts {
  size_t charged;
  size_t live;
};

std::array<std::array<Counts, kMaxDevices>, 4> g_counts;
std::array<int, kMaxDevices> g_contexts;

Counts& CountsOf(Place place) {
  const bool on_host = place.kind == Place::kPinned || place.kind == Place::kManaged;
  return g_counts.at(place.kind).at(on_host ? 0 : place.device);
}

size_t TakenBytes(Place place) {
  const bool has_context = place.kind == Place::kDevice && g_contexts.at(place.device) > 0;
  return CountsOf(place).charged + (has_context ? ContextBytes() : 0);
}

size_t RoomIn(Place place) { return Capacity() - std::min(Capacity(), TakenBytes(place)); }

void PublishIfOnDevice(Place place) {
  static const bool wanted = PublishingIsWanted();
  if (!wanted || place.kind != Place::kDevice) return;
  const size_t bytes = TakenBytes(place);
  const bool in_use = bytes > 0 || g_contexts.at(place.device) > 0;
  Publish(BoardOf(place.device), in_use ? std::optional(bytes) : std::nullopt);
}

size_t LiveBytes(Place place) {
  const auto lock = Lock();
  return CountsOf(place).live;
}

}  // namespace

Status FindPlace(Location location, bool managed, Place* place) {
  // A locality domain is a part of the device that the first byte of its id names.
  if (location.type == Location::kLocalityDomain && DriverVersion() >= 13040) {
    location = {Location::kDevice, location.id & 0xff};
  }
  if (location.type == Location::kDevice) {
    if (!IsDevice(location.id)) return kInvalidDevice;
    return Give(place, Place{managed ? Place::kManaged : Place::kDevice, location.id});
  }
  const bool valid = location.type == Location::kHost ||
                     (location.type == Location::kHostNuma && location.id == 0) ||
                     (location.type == Location::kNone && managed);
  return valid ? Give(place, Place{managed ? Place::kManaged : Place::kPinned, 0}) : kInvalidValue;
}

bool Charge(Place place, size_t bytes) {
  if (place.kind == Place::kImported) return true;
  if (bytes > RoomIn(place)) return false;
  CountsOf(place).charged += bytes;
  PublishIfOnDevice(place);
  return true;
}

void Refund(Place place, size_t bytes) {
  if (place.kind == Place::kImported) return;
  CountsOf(place).charged -= bytes;
  PublishIfOnDevice(place);
}

size_t FreeBytes(int device) { return RoomIn({Place::kDevice, device}); }

void AddLive(Place place, size_t bytes) { CountsOf(place).live += bytes; }
void RemoveLive(Place place, size_t bytes) { CountsOf(place).live -= bytes; }

void CountContexts(int device, int change) {
  g_contexts.at(device) += change;
  PublishIfOnDevice({Place::kDevice, device});
}

Status Reserve::Gauge::ResetHigh(const void* value) {
  if (value == nullptr || *static_cast<const uint64_t*>(value) != 0) return kInvalidValue;
  return Give(&high, current);
}

bool Reserve::MakeRoomFor(size_t more) {
  if (more > Capacity()) return false;
  const size_t needed = std::max(reserved.current, RoundUp(used.current + more, kReserveUnit));
  if (!Charge(place_, needed - reserved.current)) return false;
  reserved = {needed, std::max(reserved.high, needed)};
  return true;
}

bool Reserve::Take(size_t bytes) {
  if (!MakeRoomFor(bytes)) return false;
  used.current += bytes;
  used.high = std::max(used.high, used.current);
  return true;
}

void Reserve::TrimTo(size_t bytes) {
  const size_t kept = RoundUp(std::max(bytes, used.current), kReserveUnit);
  if (kept >= reserved.current) return;
  Refund(place_, reserved.current - kept);
  reserved.current = kept;
}

}  // namespace simgpu

using simgpu::LiveBytes;
using simgpu::Place;

size_t simgpu_device_bytes(int device) { return LiveBytes({Place::kDevice, device}); }
size_t simgpu_imported_bytes(int device) { return LiveBytes({Place::kImported, device}); }
size_t simgpu_pinned_bytes() { return LiveBytes({Place::kPinned, 0}); }
size_t simgpu_managed_bytes() { return LiveBytes({Place::kManaged, 0}); }
