#include "core/launches.h"

#include <algorithm>
#include <set>

#include "core/blocks.h"
#include "core/capture.h"
#include "core/handles.h"
#include "core/machine.h"

namespace simgpu {
namespace {

constexpr uint64_t kAutoFreeOnLaunch = 1;
constexpr uint64_t kKnownFlags = 0xf;

enum Attribute { kUsed, kUsedHigh, kReserved, kReservedHigh };

struct Executable {
  std::vector<Node> nodes;
  bool auto_free;
};

const std::shared_ptr<Reserve>& GraphReserve(Place place) {
  auto& reserve = Immortal<std::map<Place, std::shared_ptr<Reserve>>>()[place];
  if (reserve == nullptr) reserve = std::make_shared<Reserve>(place);
  return reserve;
}

// Its pages are its own, so any block at its address is its.
bool IsLive(const GraphAllocation& allocation) {
  return !allocation.freed_by_own_graph && BlockAround(allocation.pages.get());
}

// Tries the launch out, and reserves the most that it will hold.
Status Prepare(const Executable& executable) {
  std::map<Place, int64_t> growth;
  std::map<Place, int64_t> peak;
  std::set<const GraphAllocation*> own;
  for (const Node& node : executable.nodes) {
    if (node.type != Node::kAllocation) continue;
    own.insert(node.allocation.get());
    if (!IsLive(*node.allocation)) continue;
    if (!executable.auto_free) return kInvalidValue;
    growth[node.allocation->place] -= static_cast<int64_t>(node.allocation->bytes);
  }
  for (const Node& node : executable.nodes) {
    const GraphAllocation* allocation = node.allocation.get();
    if (allocation == nullptr) continue;
    if (!own.contains(allocation) && !IsLive(*allocation)) return kInvalidValue;
    const auto bytes = static_cast<int64_t>(allocation->bytes);
    growth[allocation->place] += node.type == Node::kAllocation ? bytes : -bytes;
    peak[allocation->place] = std::max(peak[allocation->place], growth[allocation->place]);
  }
  for (const auto& [place, bytes] : peak) {
    if (!GraphReserve(place)->MakeRoomFor(static_cast<size_t>(bytes))) return kOutOfMemory;
  }
  return kOk;
}

void Run(const Node& node) {
  if (node.work) node.work();
  if (node.allocation == nullptr) return;
  void* address = node.allocation->pages.get();
  if (node.type == Node::kFree) {
    Free(address, {Origin::kGraph});
    return;
  }
  // The block keeps the allocation known, so that a graph made later can still free it.
  Allocate(&address, {.bytes = node.allocation->bytes,
                      .place = node.allocation->place,
                      .origin = Origin::kGraph,
                      .address = address,
                      .reserve = GraphReserve(node.allocation->place),
                      .pages = node.allocation});
}

}  // namespace

Status Instantiate(Handle* executable, Handle graph, uint64_t flags) {
  const auto lock = Lock();
  const auto found = Handles<Graph>::Find(graph);
  if (executable == nullptr || found == nullptr || flags > kKnownFlags) return kInvalidValue;
  if (!found->instance.expired() && found->HasMemoryNodes()) return kNotSupported;
  const auto made = std::make_shared<Executable>(Executable{{}, (flags & kAutoFreeOnLaunch) != 0});
  for (Handle node : found->nodes) made->nodes.push_back(*Handles<Node>::Find(node));
  found->instance = made;
  return Give(executable, Handles<Executable>::Add(made));
}

Status DestroyExecutable(Handle executable) {
  const auto lock = Lock();
  return Handles<Executable>::Remove(executable) ? kOk : kInvalidValue;
}

Status Upload(Handle executable, StreamName stream) {
  const auto lock = Lock();
  if (Handles<Executable>::Find(executable) == nullptr) return kInvalidValue;
  return UseStreamOutsideCapture(stream);
}

Status Launch(Handle executable, StreamName stream) {
  const auto lock = Lock();
  if (const Status error = Upload(executable, stream)) return error;
  const auto found = Handles<Executable>::Find(executable);
  if (const Status error = Prepare(*found)) return error;
  for (const Node& node : found->nodes) {
    if (node.type == Node::kAllocation) Free(node.allocation->pages.get(), {Origin::kGraph});
  }
  for (const Node& node : found->nodes) Run(node);
  return kOk;
}

Status GetGraphMemory(int device, int attribute, void* value) {
  if (!IsDevice(device)) return kInvalidDevice;
  if (attribute < kUsed || attribute > kReservedHigh) return kInvalidValue;
  const auto lock = Lock();
  const Reserve& reserve = *GraphReserve({Place::kDevice, device});
  const Reserve::Gauge& gauge = attribute < kReserved ? reserve.used : reserve.reserved;
  const bool high = attribute == kUsedHigh || attribute == kReservedHigh;
  return Give(static_cast<uint64_t*>(value), high ? gauge.high : gauge.current);
}

Status ResetGraphMemory(int device, int attribute, const void* value) {
  if (!IsDevice(device)) return kInvalidDevice;
  if (attribute != kUsedHigh && attribute != kReservedHigh) return kInvalidValue;
  const auto lock = Lock();
  Reserve& reserve = *GraphReserve({Place::kDevice, device});
  return (attribute == kUsedHigh ? reserve.used : reserve.reserved).ResetHigh(value);
}

Status TrimGraphMemory(int device) {
  if (!IsDevice(device)) return kInvalidDevice;
  const auto lock = Lock();
  GraphReserve({Place::kDevice, device})->TrimTo(0);
  return kOk;
}

}  // namespace simgpu
