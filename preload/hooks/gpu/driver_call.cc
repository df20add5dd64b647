#include "hooks/gpu/driver_call.h"

#include <atomic>
#include <utility>

#include "events/shape_hint.h"
#include "hooks/gpu/contexts.h"
#include "hooks/gpu/device_identity.h"
#include "host/settings.h"
#include "loader/elf_module.h"
#include "stacks/native_stack.h"

namespace vramtrace::shim::gpu {
namespace {

using protocol::Api;
using protocol::kUnknownDevice;

constinit std::atomic<bool> g_has_plans = false;

[[gnu::noinline]] bool IsOn(const char* variable) {
  const char* value = protocol::Setting(variable);
  return value != nullptr && std::string_view(value) == "1";
}

// The variables are read only once, as PyTorch does at its first allocation.
bool TorchCacheIsOff() {
  static constinit std::atomic<int> answer = -1;
  int known = answer.load(std::memory_order_relaxed);
  if (known < 0) [[unlikely]] {
    answer = known =
        IsOn("PYTORCH_NO_CUDA_MEMORY_CACHING") || IsOn("PYTORCH_NO_HIP_MEMORY_CACHING");
  }
  return known == 1;
}

constexpr const char* kIsGpuLibrary = "is a GPU library";
constinit bool g_yes = true;
constinit bool g_no = false;

// Whether `code` is in a GPU library: a module after the shim that defines a hooked function. That
// is a vendor's library or another interposer. An interposer ahead of the shim counts as an
// ordinary caller.
void* DefinesHookedFunction(const char* /*question*/, const void* code) {
  bool past_shim = IsLate();
  bool defines = false;
  FindModule([&](const ElfModule& module) {
    past_shim = past_shim || module.Contains(&g_yes);
    if (!module.Contains(code)) return false;
    defines = past_shim && DefinesGpuFunction(module.tables());
    return true;
  });
  return defines ? &g_yes : &g_no;
}

}  // namespace

// A call is nested if a GPU library made it. An interposer may also make it through a helper
// library, which only the stack reveals.
bool DriverCall::IsNested(const void* caller) {
  return CachedLookup(DefinesHookedFunction, kIsGpuLibrary, caller) == &g_yes ||
         (t_open_caller_ != nullptr && IsServingHook(t_open_caller_));
}

bool DriverCall::WasGpuLibrary(const void* code) {
  return RecentLookup(kIsGpuLibrary, code) == &g_yes;
}

bool HasPlans() { return g_has_plans.load(std::memory_order_relaxed); }

Place Place::Of(int allocation_type, Location location) {
  if (allocation_type == kAllocationManaged) return kManaged;
  if (location.type >= kLocationHost && location.type <= kLocationHostNumaCurrent) return kPinned;
  if (location.type == kLocationLocalityDomain) location = {kLocationDevice, location.id & 0xff};
  const bool on_device =
      location.type == kLocationDevice && location.id >= 0 && location.id <= INT16_MAX;
  return {.device = on_device ? static_cast<int16_t>(location.id) : kUnknownDevice};
}

int16_t DriverCall::current_device() const {
  if (IsHip(call_)) return hip_device_;
  // The runtime is asked only after these results. After any other error the query could fail too,
  // and overwrite the program's last error.
  const bool working = call_.row.api == Api::kCudaDriver || status_ == kSuccess ||
                       status_ == kCudaErrorMemoryAllocation || status_ == kCudaErrorInvalidValue;
  return working ? CurrentDevice(call_) : kUnknownDevice;
}

void DriverCall::Record(uint64_t address, const Request& request) const {
  const bool failed = status_ != kSuccess;
  // Two cases are not recorded: a request for 0 bytes, which succeeds with a null address, and a
  // failed import, which asked for no memory.
  if (failed ? request.imported : address == 0) return;
  const Place place = request.place;
  Event event{.address = address,
              .bytes = request.bytes,
              .status = static_cast<int16_t>(status_),
              .device_index = place.device != kUnknownDevice ? place.device : current_device(),
              .device_kind = place.host.value_or(DeviceKind::kCpu),
              .action = failed ? Action::kAllocateFailed : Action::kAllocate,
              .memory = request.memory,
              .stream = request.stream};
  if (request.imported) event.flags |= protocol::kImported;
  if (place.host == DeviceKind::kPinned && std::exchange(t_pins_segment, false) && !failed) {
    event.flags |= protocol::kSegment;
  }
  if (TorchCacheIsOff()) event.flags |= protocol::kUncached;
  if (!place.host && (event.memory == Memory::kLinear || event.memory == Memory::kPhysical)) {
    event.stream = FrameworkStream(event.device_index);
    if (event.stream != 0 && g_open_captures.load(std::memory_order_relaxed) > 0)
      event.flags |= protocol::kCaptured;
  }
  if (!failed) event.context = OwningContext(call_, event);
  if (!failed && request.graph != 0) {
    g_has_plans = true;
    event.action = Action::kPlanAllocate;
    event.object = request.graph;
  }
  const ShapeView* shape = request.shape;
  if (const ShapeHint* hint = ShapeHint::IfThisThreadHasOne();
      hint != nullptr && shape == nullptr) {
    shape = hint->ForExactly(request.bytes);
  }
  Send(event, Stacks::kBoth, {.shape = shape, .name = call_.row.name, .name_is_constant = true});
  if (!failed && place.host != DeviceKind::kPinned) IdentifyDevice(call_, event.device_index);
}

void DriverCall::Send(Event& event, Stacks stacks, const Details& details) const {
  event.api = call_.row.api;
  if (event.device_kind == DeviceKind::kCpu) {
    event.device_kind = IsHip(call_) ? DeviceKind::kHip : DeviceKind::kCuda;
  }
  RecordEvent(event, stacks, call_.caller, details);
}

}  // namespace vramtrace::shim::gpu
