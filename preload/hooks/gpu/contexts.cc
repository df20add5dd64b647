// Contexts, whose end frees memory without a call to free it.
#include "hooks/gpu/contexts.h"

#include <atomic>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

// The table cannot erase. This keeps the entry, but reads as 0.
constexpr uint64_t kDestroyed = uint64_t{1} << 32;

// Any other context is a device's primary one, or a green one whose memory belongs to that.
constinit InternTable g_created(14);
constinit std::atomic<uint32_t> g_created_count = 0;

uint32_t PrimaryContext(int device) { return device >= 0 ? static_cast<uint32_t>(device) + 1 : 0; }
uint32_t CreatedContext(Handle context) {
  return static_cast<uint32_t>(g_created.Find({context, 0}));
}

void Remember(Handle context, uint64_t id) {
  const KeepErrno keep_errno;
  const SlowLock lock;
  g_created.Set({context, 0}, id);
}

// Another thread may have been given the handle already.
void Forget(Handle context, uint32_t id) {
  const SlowLock lock;
  if (id != 0 && CreatedContext(context) == id) Remember(context, kDestroyed);
}

Event Destruction(uint32_t context) {
  return {.action = Action::kDestroyContext, .context = context};
}

uint32_t CurrentCreatedContext(Call call) {
  Handle current = 0;
  const bool may_be = !IsHip(call) && g_created_count.load(std::memory_order_relaxed) > 0;
  return may_be && Ask<GetCurrentContext>(call, "cuCtxGetCurrent", &current)
             ? CreatedContext(current)
             : 0;
}

// A reset purges whatever belongs to that device alone, pools included.
uint32_t OwningHipDevice(Call call, const Event& allocation) {
  if (allocation.memory == Memory::kArray) return 0;
  int devices = 0;
  const bool shared = allocation.device_kind != DeviceKind::kCpu &&
                      !(Ask<GetNumber>(call, "hipGetDeviceCount", &devices) && devices == 1);
  return shared ? 0 : PrimaryContext(allocation.device_index);
}

// Only the driver knows whether a release was the last.
void PublishIfInactive(Call call, const DriverCall& traced, int device) {
  unsigned flags = 0;
  int active = 1;
  if (Ask<GetPrimaryContextState>(call, "cuDevicePrimaryCtxGetState", device, &flags, &active) &&
      active == 0) {
    traced.Publish(Destruction(PrimaryContext(device)), Stacks::kBoth, {.name = call.row.name});
  }
}

}  // namespace

uint32_t OwningContext(Call call, const Event& allocation) {
  if (allocation.memory == Memory::kPhysical) return 0;
  if (IsHip(call)) return OwningHipDevice(call, allocation);
  if (allocation.memory == Memory::kStreamOrdered) return 0;
  if (const uint32_t created = CurrentCreatedContext(call)) return created;
  // Another device's memory is opened into the current context.
  return PrimaryContext(allocation.memory == Memory::kCounted ? CurrentDevice(call)
                                                              : allocation.device_index);
}

int CreateContext(Call call, Handle* context, Word b, Word c, Word d, Word e) {
  const int status = call.Forward(context, b, c, d, e);
  if (status == kSuccess && context != nullptr) {
    Remember(*context, protocol::kFirstCreatedContext + g_created_count++);
  }
  return status;
}

int DestroyContext(Call call, Handle context) {
  const uint32_t id = CreatedContext(context);
  Forget(context, id);
  const int status = DriverCall(call).GiveBack(Destruction(id), context);
  if (id != 0 && status != kSuccess) Remember(context, id);
  return status;
}

// It is the current context, and stays so unless this was its last use.
int DetachContext(Call call, Handle context) {
  DriverCall traced(call);
  const uint32_t id = CreatedContext(context);
  Handle current = context;
  if (traced.Run(context) && id != 0 && Ask<GetCurrentContext>(call, "cuCtxGetCurrent", &current) &&
      current != context) {
    Forget(context, id);
    traced.Publish(Destruction(id));
  }
  return traced.status();
}

int ResetPrimaryContext(Call call, int device) {
  const bool plausible = device < static_cast<int>(protocol::kFirstCreatedContext) - 1;
  return DriverCall(call).GiveBack(Destruction(plausible ? PrimaryContext(device) : 0), device);
}

int ReleasePrimaryContext(Call call, int device) {
  DriverCall traced(call);
  if (traced.Run(device)) PublishIfInactive(call, traced, device);
  return traced.status();
}

int DestroyGreenContext(Call call, Word context) {
  DriverCall traced(call);
  int devices = 0;
  if (traced.Run(context) && Ask<GetNumber>(call, "cuDeviceGetCount", &devices)) {
    for (int device = 0; device < devices; ++device) PublishIfInactive(call, traced, device);
  }
  return traced.status();
}

int ResetDevice(Call call) {
  const DriverCall traced(call);
  // In a context of the program's own, it ends only the runtime's state.
  const bool resets = traced.counts() && CurrentCreatedContext(call) == 0;
  return traced.GiveBack(Destruction(resets ? PrimaryContext(CurrentDevice(call)) : 0));
}

}  // namespace vramtrace::shim::gpu
