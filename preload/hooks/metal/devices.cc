#include "hooks/metal/devices.h"

#include <array>
#include <atomic>

#include "base/system.h"
#include "events/record_event.h"

namespace vramtrace::shim::metal {
namespace {

constexpr uint64_t kAlwaysSampledBytes = 1 << 20;
constexpr uint64_t kSampleIntervalUs = 1000;

struct Device {
  std::atomic<uint64_t> identity;
  std::atomic<uint64_t> limit;
  std::atomic<uint64_t> sampled_at_us;
};

constinit std::array<Device, 32> g_devices{};

// Two counters in one word: the high bits count every DeviceChange that has begun, and the low 24
// bits those that are still under way.
constexpr uint64_t kOneBegun = uint64_t{1} << 24;
constinit std::atomic<uint64_t> g_changes = 0;

constinit objc::Message g_registry_id("registryID");
constinit objc::Message g_current_size("currentAllocatedSize");
constinit objc::Message g_recommended_size("recommendedMaxWorkingSetSize");

}  // namespace

int16_t IndexOf(objc::Object device) {
  uint64_t identity = g_registry_id.Send(device, uint64_t{0});
  if (identity == 0) identity = reinterpret_cast<uintptr_t>(device);
  for (size_t index = 0; identity != 0 && index < g_devices.size(); ++index) {
    uint64_t held = 0;
    if (g_devices[index].identity.compare_exchange_strong(held, identity) || held == identity) {
      return static_cast<int16_t>(index);
    }
  }
  return protocol::kUnknownDevice;
}

DeviceChange::DeviceChange() : found_(g_changes.fetch_add(kOneBegun + 1)) {}

DeviceChange::~DeviceChange() { --g_changes; }

void DeviceChange::Sample(objc::Object device, int16_t index, uint64_t new_bytes) const {
  if (index == protocol::kUnknownDevice || found_ % kOneBegun != 0) return;
  Device& state = g_devices[static_cast<size_t>(index)];
  const uint64_t now = Microseconds(CLOCK_MONOTONIC);
  if (new_bytes < kAlwaysSampledBytes && now - state.sampled_at_us < kSampleIntervalUs) return;
  if (state.limit == 0) state.limit = g_recommended_size.Send(device, uint64_t{0});
  protocol::Event sample{.bytes = g_current_size.Send(device, uint64_t{0}),
                         .device_index = index,
                         .device_kind = protocol::DeviceKind::kMetal,
                         .action = protocol::Action::kSample,
                         .api = protocol::Api::kMetal,
                         .object = state.limit};
  if (sample.bytes == 0 || g_changes != found_ + kOneBegun + 1) return;
  RecordEvent(sample, Stacks::kNone, nullptr);
  state.sampled_at_us = now;
}

}  // namespace vramtrace::shim::metal
