// The hooks for contexts. A context takes memory of its own, and destroying or resetting it frees
// its blocks without any call to free.
#include "hooks/gpu/contexts.h"

#include <atomic>

#include "base/intern_table.h"
#include "base/slow_lock.h"
#include "hooks/gpu/device_identity.h"
#include "hooks/gpu/driver_call.h"
#include "hooks/gpu/hooks.h"

namespace vramtrace::shim::gpu {
namespace {

// InternTable cannot erase, so a destroyed context gets this value. It is not 0, which would mark
// the entry as free, but its low 32 bits read as id 0.
constexpr uint64_t kDestroyed = uint64_t{1} << 32;

// The ids of the contexts that the program has created, by handle. Any other context is a device's
// primary one, or a green context, whose memory belongs to the primary one.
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

// The id is compared first, since another thread may already have been given the same handle for a
// new context.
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
  return may_be && Query<GetCurrentContext>(call, "cuCtxGetCurrent", &current)
             ? CreatedContext(current)
             : 0;
}

// hipDeviceReset frees whatever belongs to that device alone, pools included. Arrays survive it,
// and so does host memory if there are several devices.
uint32_t OwningHipDevice(Call call, const Event& allocation) {
  if (allocation.memory == Memory::kArray) return 0;
  int devices = 0;
  const bool shared = allocation.device_kind != DeviceKind::kCpu &&
                      !(Query<GetNumber>(call, "hipGetDeviceCount", &devices) && devices == 1);
  return shared ? 0 : PrimaryContext(allocation.device_index);
}

// Only the driver knows whether a retain is the first, or a release was the last.
bool IsInactive(Call call, int device) {
  unsigned flags = 0;
  int active = 1;
  return Query<GetPrimaryContextState>(call, "cuDevicePrimaryCtxGetState", device, &flags,
                                       &active) &&
         active == 0;
}

void PublishIfInactive(Call call, const DriverCall& traced, int device) {
  if (IsInactive(call, device))
    traced.Publish(Destruction(PrimaryContext(device)), Stacks::kBoth, {.name = call.row.name});
}

// It is recorded even if it is nested: a runtime makes its context inside whichever call is first.
void RecordCreation(Call call, int16_t device) {
  Event event{.device_index = device,
              .device_kind = DeviceKind::kCuda,
              .action = Action::kCreateContext,
              .api = call.row.api};
  RecordEvent(event, Stacks::kBoth, call.caller);
  IdentifyDevice(call, device);
}

}  // namespace

uint32_t OwningContext(Call call, const Event& allocation) {
  if (allocation.memory == Memory::kPhysical) return 0;
  if (IsHip(call)) return OwningHipDevice(call, allocation);
  if (allocation.memory == Memory::kStreamOrdered) return 0;
  if (const uint32_t created = CurrentCreatedContext(call)) return created;
  // IPC memory is opened into the current context, even if it lies on another device.
  return PrimaryContext(allocation.memory == Memory::kCounted ? CurrentDevice(call)
                                                              : allocation.device_index);
}

int CreateContext(Call call, Handle* context, Word b, Word c, Word d, Word e) {
  const int status = call.Forward(context, b, c, d, e);
  if (status == kSuccess && context != nullptr) {
    Remember(*context, protocol::kFirstCreatedContext + g_created_count++);
    RecordCreation(call, CurrentDevice(call));
  }
  return status;
}

int DestroyContext(Call call, Handle context) {
  const uint32_t id = CreatedContext(context);
  Forget(context, id);
  const int status = DriverCall(call).RunFree(Destruction(id), context);
  if (id != 0 && status != kSuccess) Remember(context, id);
  return status;
}

// cuCtxDetach takes the current context. If that is no longer current afterwards, the call has
// destroyed it.
int DetachContext(Call call, Handle context) {
  DriverCall traced(call);
  const uint32_t id = CreatedContext(context);
  Handle current = context;
  if (traced.Run(context) && id != 0 &&
      Query<GetCurrentContext>(call, "cuCtxGetCurrent", &current) && current != context) {
    Forget(context, id);
    traced.Publish(Destruction(id));
  }
  return traced.status();
}

int RetainPrimaryContext(Call call, Word context, int device) {
  const bool is_first = IsInactive(call, device);
  const int status = call.Forward(context, device);
  if (is_first && status == kSuccess) RecordCreation(call, static_cast<int16_t>(device));
  return status;
}

int ResetPrimaryContext(Call call, int device) {
  const bool plausible = device < static_cast<int>(protocol::kFirstCreatedContext) - 1;
  return DriverCall(call).RunFree(Destruction(plausible ? PrimaryContext(device) : 0), device);
}

int ReleasePrimaryContext(Call call, int device) {
  DriverCall traced(call);
  if (traced.Run(device)) PublishIfInactive(call, traced, device);
  return traced.status();
}

int DestroyGreenContext(Call call, Word context) {
  DriverCall traced(call);
  int devices = 0;
  if (traced.Run(context) && Query<GetNumber>(call, "cuDeviceGetCount", &devices)) {
    for (int device = 0; device < devices; ++device) PublishIfInactive(call, traced, device);
  }
  return traced.status();
}

int ResetDevice(Call call) {
  const DriverCall traced(call);
  // In a context that the program created, cudaDeviceReset ends only the runtime's state, and frees
  // nothing.
  const bool resets = traced.is_recorded() && CurrentCreatedContext(call) == 0;
  return traced.RunFree(Destruction(resets ? PrimaryContext(CurrentDevice(call)) : 0));
}

}  // namespace vramtrace::shim::gpu
