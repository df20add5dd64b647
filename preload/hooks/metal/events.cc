#include "hooks/metal/events.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "events/record_event.h"

namespace vramtrace::shim::metal {
namespace {

using objc::Object;
using protocol::Action;
using protocol::Api;

constexpr uint64_t kStorageModeMemoryless = 3;
constexpr uint64_t kHeapTypeAutomatic = 0;

constinit objc::Message g_allocated_size("allocatedSize");
constinit objc::Message g_size("size");
constinit objc::Message g_storage_mode("storageMode");
constinit objc::Message g_type("type");
constinit objc::Message g_device("device");
constinit objc::Message g_array_length("arrayLength");
constinit objc::Message g_depth("depth");
constinit objc::Message g_height("height");
constinit objc::Message g_width("width");

uint64_t Number(objc::Message& property, Object object) {
  return property.Send(object, uint64_t{0});
}

uint64_t Argument(const Creation& creation, int8_t index) {
  return index == kNotGiven ? 0 : creation.arguments[static_cast<size_t>(index)];
}

// The object to read properties from: the new resource or, if the call failed, its descriptor,
// whose properties have the same names.
Object Described(const Creation& creation) {
  if (creation.result != nullptr) return creation.result;
  return reinterpret_cast<Object>(Argument(creation, creation.creator.descriptor));
}

uint64_t BytesOf(const Creation& creation) {
  const uint64_t length = Argument(creation, creation.creator.length);
  if (creation.creator.makes == Kind::kHostBuffer) return length;
  if (creation.creator.makes == Kind::kHeap) return Number(g_size, Described(creation));
  if (Number(g_storage_mode, creation.result) == kStorageModeMemoryless) return 0;
  const uint64_t allocated = Number(g_allocated_size, creation.result);
  return allocated != 0 ? allocated : length;
}

// Fills in the sizes of the resource's shape, outermost first. Returns how many there are.
size_t ReadSizes(const Creation& creation, std::array<int64_t, 4>& sizes) {
  size_t rank = 0;
  const auto add = [&](uint64_t size) { sizes[rank++] = static_cast<int64_t>(size); };
  const Creator& creator = creation.creator;
  if (creator.length != kNotGiven) add(Argument(creation, creator.length));
  if (creator.makes == Kind::kTexture || creator.makes == Kind::kImportedTexture) {
    Object texture = Described(creation);
    if (texture == nullptr) return 0;
    for (const uint64_t size : {Number(g_array_length, texture), Number(g_depth, texture)}) {
      if (size > 1) add(size);
    }
    add(Number(g_height, texture));
    add(Number(g_width, texture));
  }
  return rank;
}

LiveObject Place(const Creation& creation) {
  Object receiver = creation.receiver;
  if (creation.creator.receiver == Kind::kDevice) {
    return {creation.result, receiver, IndexOf(receiver), Api::kMetal, false};
  }
  const bool automatic =
      creation.creator.offset == kNotGiven && Number(g_type, receiver) == kHeapTypeAutomatic;
  if (const std::optional<LiveObject> heap = Recall(receiver)) {
    return {creation.result, heap->device, heap->device_index, Api::kMetalHeap, automatic};
  }
  Object device = g_device.Send(receiver, Object{});
  return {creation.result, device, IndexOf(device), Api::kMetalHeap, automatic};
}

protocol::Event EventOf(const LiveObject& live, Action action) {
  return {.address = reinterpret_cast<uintptr_t>(live.object),
          .device_index = live.device_index,
          .device_kind = protocol::DeviceKind::kMetal,
          .action = action,
          .api = live.api};
}

}  // namespace

void RecordCreation(const Creation& creation, const DeviceChange& change) {
  const Creator& creator = creation.creator;
  const bool failed = creation.result == nullptr;
  const uint64_t bytes = BytesOf(creation);
  const LiveObject live = Place(creation);
  if (!failed && (bytes == 0 || !Remember(live))) return;

  protocol::Event event = EventOf(live, failed ? Action::kAllocateFailed : Action::kAllocate);
  event.bytes = bytes;
  if (creator.makes == Kind::kHeap) event.flags = protocol::kSegment;
  if (creator.makes == Kind::kImportedTexture) event.flags = protocol::kImported;
  if (creator.offset != kNotGiven) {
    event.memory = protocol::Memory::kOverlay;
    event.offset = Argument(creation, creator.offset);
    if (live.api == Api::kMetalHeap) event.object = reinterpret_cast<uintptr_t>(creation.receiver);
  }

  std::array<int64_t, 4> sizes{};
  const size_t rank = ReadSizes(creation, sizes);
  const ShapeView shape{.head = {.storage_bytes = bytes,
                                 .item_bytes = 1,
                                 .dtype = protocol::kUnknownDtype,
                                 .rank = static_cast<uint32_t>(rank)},
                        .numbers = {sizes.data(), rank}};
  std::array<char, 64> name{};
  std::copy_n(creator.selector, std::strcspn(creator.selector, ":"), name.data());
  RecordEvent(event, Stacks::kBoth, creation.caller,
              {.shape = rank != 0 ? &shape : nullptr, .name = name.data()});
  change.Sample(live.device, live.device_index, bytes);
}

void RecordFree(const LiveObject& live, const void* caller) {
  protocol::Event event = EventOf(live, Action::kFree);
  RecordEvent(event, Stacks::kBoth, caller);
}

}  // namespace vramtrace::shim::metal
