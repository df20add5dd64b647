// The functions behind vramtrace.h, which finds them through the exported table `vramtrace_hooks`.
#include "events/record_event.h"
#include "host/device_name.h"
#include "recorder/recorder.h"
#include "vramtrace.h"

namespace vramtrace::shim {
namespace {

using protocol::Action;

const char* NameOf(const char* pool) { return pool != nullptr && *pool != '\0' ? pool : "pool"; }

[[gnu::always_inline]] inline void Record(Action action, const char* pool,
                                          protocol::NamedDevice device, const void* address,
                                          size_t bytes) {
  protocol::Event event{.address = reinterpret_cast<uintptr_t>(address),
                        .bytes = bytes,
                        .device_index = device.index,
                        .device_kind = device.kind,
                        .action = action,
                        .api = protocol::Api::kPool};
  RecordEvent(event, Stacks::kBoth, __builtin_return_address(0), {.name = NameOf(pool)});
}

[[gnu::always_inline]] inline void RecordRequest(Action action, const char* pool,
                                                 const char* device, const void* address,
                                                 size_t bytes) {
  if (device == nullptr) device = "";
  if (const auto parsed = protocol::ParseDevice(device)) {
    return Record(action, pool, *parsed, address, bytes);
  }
  static constinit Notice notice;
  if (const Recording recording(Recording::kStartIfNeeded); recording) {
    notice.Give(
        "the pool '%.128s' reports the device '%.64s', which is none such as cuda:0, pinned or "
        "cpu; "
        "its blocks are shown under cuda:?",
        NameOf(pool), device);
  }
  Record(action, pool, {.index = protocol::kUnknownDevice}, address, bytes);
}

void PoolAllocate(const char* pool, const char* device, const void* address, size_t bytes) {
  if (address != nullptr) RecordRequest(Action::kAllocate, pool, device, address, bytes);
}

void PoolFree(const char* pool, const void* address) {
  if (address != nullptr) Record(Action::kFree, pool, {}, address, 0);
}

void PoolFailed(const char* pool, const char* device, size_t bytes) {
  RecordRequest(Action::kAllocateFailed, pool, device, nullptr, bytes);
}

void SegmentBegin() { ++t_segment_depth; }

void SegmentEnd() {
  if (t_segment_depth > 0) --t_segment_depth;
}

template <Action kAction>
void NamedMark(const char* name) {
  RecordMark(kAction, protocol::kHeaderMarks, 0, name, __builtin_return_address(0));
}

void RegionEnd() {
  RecordMark(Action::kEndRegion, protocol::kHeaderMarks, 0, nullptr, __builtin_return_address(0));
}

}  // namespace

VRAMTRACE_EXPORT constinit const vramtrace_hook_table vramtrace_hooks = {
    sizeof(vramtrace_hook_table),
    PoolAllocate,
    PoolFree,
    PoolFailed,
    SegmentBegin,
    SegmentEnd,
    NamedMark<Action::kMark>,
    NamedMark<Action::kBeginRegion>,
    RegionEnd};

}  // namespace vramtrace::shim
