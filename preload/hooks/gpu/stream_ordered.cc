// The hooks for stream-ordered allocation and its pools. During a stream capture, such a call only
// adds a node to a graph.
#include <bit>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

using protocol::kUnknownDevice;

// Where a pool's memory lies. No call reports that later, so it is noted when the program gets the
// pool's handle.
struct PoolPlace {
  int16_t allocation_type;
  int16_t location_type;
  int32_t location_id;
};

constinit InternTable g_pools(12);

int NotePool(int status, const Handle* pool, int allocation_type, const Location* location) {
  if (status != kSuccess || pool == nullptr || location == nullptr) return status;
  const PoolPlace place{static_cast<int16_t>(allocation_type), static_cast<int16_t>(location->type),
                        location->id};
  const auto packed = std::bit_cast<uint64_t>(place);
  if (packed != 0 && g_pools.Find({*pool, 0}) != packed) {
    const KeepErrno keep_errno;
    const SlowLock lock;
    g_pools.Set({*pool, 0}, packed);
  }
  return status;
}

Place PlaceOfPool(Handle pool) {
  const auto place = std::bit_cast<PoolPlace>(g_pools.Find({pool, 0}));
  return Place::Of(place.allocation_type, {place.location_type, place.location_id});
}

// The device of a new stream-ordered block, which may not be the current one. Asking CUDA for the
// stream's device would end a capture, so the new block or graph node is asked about instead.
int16_t DeviceOfNew(Call call, Address address, const Capture& capture) {
  if (capture.graph == 0) return DeviceOfPointer(call, address);
  AllocationNode node{};
  const char* get = call.row.api == protocol::Api::kCudaDriver ? "cuGraphMemAllocNodeGetParams"
                                                               : "cudaGraphMemAllocNodeGetParams";
  const bool found = capture.last_node != 0 &&
                     Query<GetAllocationNode>(call, get, capture.last_node, &node) &&
                     node.address == address;
  return found ? Place::Of(node.pool.type, node.pool.location).device : kUnknownDevice;
}

template <typename... Pool>
int Allocate(Call call, Address* address, size_t bytes, Handle stream, Pool... pool) {
  DriverCall traced(call);
  const bool allocated =
      traced.Run(address, bytes, pool..., stream) && address != nullptr && *address != 0;
  if (!traced.is_recorded()) return traced.status();
  const Capture capture = allocated ? CaptureOf(call, stream) : Capture{};
  // Another thread has just invalidated the capture, so this call made a node of a graph that will
  // never run.
  if (capture.invalidated) return traced.status();
  Place place{PlaceOfPool(pool)...};
  const bool on_current_device = sizeof...(pool) == 0 && stream <= kPerThreadStream;
  if (!place.host && place.device == kUnknownDevice && !on_current_device) {
    if (IsHip(call)) {
      place.device = DeviceOfStream(call, stream);
    } else if (allocated) {
      place.device = DeviceOfNew(call, *address, capture);
    }
  }
  return traced.Allocated(address, {.bytes = bytes,
                                    .place = place,
                                    .memory = Memory::kStreamOrdered,
                                    .stream = NameStream(call, stream),
                                    .graph = capture.graph});
}

}  // namespace

int AllocateAsync(Call call, Address* address, size_t bytes, Handle stream) {
  return Allocate(call, address, bytes, stream);
}

int AllocateFromPool(Call call, Address* address, size_t bytes, Handle pool, Handle stream) {
  return Allocate(call, address, bytes, stream, pool);
}

int FreeAsync(Call call, Address address, Handle stream) {
  DriverCall traced(call);
  const Handle graph = traced.is_recorded() && address != 0 ? CaptureOf(call, stream).graph : 0;
  if (graph == 0) {
    return traced.RunFree(
        {.address = address, .action = Action::kFree, .stream = NameStream(call, stream)}, address,
        stream);
  }
  if (traced.Run(address, stream)) {
    traced.Publish({.address = address, .action = Action::kPlanFree, .object = graph},
                   Stacks::kNone);
  }
  return traced.status();
}

int CreatePool(Call call, Handle* pool, const Properties* properties) {
  const int status = call.Forward(pool, properties);
  if (status != kSuccess || properties == nullptr) return status;
  return NotePool(status, pool, properties->type, &properties->location);
}

int GetDevicePool(Call call, Handle* pool, int device) {
  const Location location{kLocationDevice, device};
  return NotePool(call.Forward(pool, device), pool, kAllocationPinned, &location);
}

int GetLocationPool(Call call, Handle* pool, const Location* location, int type) {
  return NotePool(call.Forward(pool, location, type), pool, type, location);
}

}  // namespace vramtrace::shim::gpu
