#include "hooks/gpu/device_identity.h"

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "base/side_stack.h"
#include "base/slow_lock.h"
#include "hooks/gpu/queries.h"
#include "loader/elf_module.h"
#include "recorder/process_files.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::gpu {
namespace {

constexpr size_t kMaxDevices = 128;
using Text = std::array<char, 48>;

// The process epoch in which each device of each vendor was published.
constinit std::array<std::array<std::atomic<uint64_t>, kMaxDevices>, 2> g_published_in{};

// Writes the device's UUID as NVML does a board's. Only the second version gives a MIG slice's own.
void WriteUuid(Call call, int index, Text& text) {
  std::array<uint8_t, 16> uuid{};
  if (!Query<GetUuid>(call, "cuDeviceGetUuid_v2", uuid.data(), index) &&
      !Query<GetUuid>(call, "cuDeviceGetUuid", uuid.data(), index)) {
    return;
  }
  text = {"GPU"};
  size_t length = std::strlen(text.data());
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (i == 0 || (i >= 4 && i <= 10 && i % 2 == 0)) text[length++] = '-';
    for (const int digit : {uuid[i] >> 4, uuid[i] & 15}) text[length++] = "0123456789abcdef"[digit];
  }
}

[[gnu::noinline]] void Publish(Call call, int16_t index) {
  Text id{};
  if (IsHip(call)) {
    Query<GetPciAddress>(call, "hipDeviceGetPCIBusId", id.data(), static_cast<int>(id.size() - 1),
                         index);
  } else {
    WriteUuid(call, index, id);
  }
  const void* driver = IsHip(call) ? call.real : FunctionBeside("cuDeviceGetUuid", call.real);
  const Recording recording(Recording::kIfStarted);
  if (!recording) return;

  const SlowLock lock;
  // A worker that a daemon started may record on the CPU before it is given its rank.
  if (const std::optional<int32_t> rank = TakeLateRank()) {
    PublishRecord(protocol::RecordKind::kLateRank, &*rank, sizeof(*rank));
  }
  static struct {
    protocol::DeviceHead head;
    std::array<char, sizeof(Text) + PATH_MAX> text;
  } record;
  const char* path = "";
  VisitModuleAt(driver, [&path](const ElfModule& module) { path = module.name(); });
  record.head = {IsHip(call) ? protocol::DeviceKind::kHip : protocol::DeviceKind::kCuda,
                 static_cast<uint8_t>(std::strlen(id.data())), index};
  OnSideStack(
      [&] { std::snprintf(record.text.data(), record.text.size(), "%s%s", id.data(), path); });
  PublishRecord(protocol::RecordKind::kDevice, &record,
                sizeof(record.head) + std::strlen(record.text.data()));
}

}  // namespace

void IdentifyDevice(Call call, int16_t index) {
  if (static_cast<size_t>(index) >= kMaxDevices) return;
  std::atomic<uint64_t>& published_in = g_published_in[IsHip(call)][static_cast<size_t>(index)];
  const uint64_t epoch = g_process_epoch.load(std::memory_order_relaxed);
  if (published_in.load(std::memory_order_relaxed) != epoch &&
      published_in.exchange(epoch) != epoch) {
    Publish(call, index);
  }
}

}  // namespace vramtrace::shim::gpu
