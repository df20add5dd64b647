#include "hooks/driver_call.h"

#include "base/system.h"
#include "hooks/gpu_api.h"
#include "hooks/record_event.h"

namespace vramtrace::shim {

using protocol::Action;

int16_t DriverCall::CurrentDevice(const char* query) const {
  if (!outermost_) return protocol::kUnknownDevice;
  const KeepErrno keep_errno;
  auto* get_device = reinterpret_cast<api::GetDevice*>(FunctionBeside(query, call_.real));
  int device = 0;
  if (get_device == nullptr || get_device(&device) != api::kSuccess)
    return protocol::kUnknownDevice;
  return static_cast<int16_t>(device);
}

void DriverCall::RecordAllocation(int status, uint64_t address, size_t bytes,
                                  int16_t device) const {
  const bool failed = status != api::kSuccess;
  // A request for no bytes succeeds, and takes nothing.
  if (!outermost_ || (!failed && address == 0)) return;
  protocol::Event event{.address = address,
                        .bytes = bytes,
                        .status = static_cast<int16_t>(status),
                        .device_index = device,
                        .device_kind = device_kind_,
                        .action = failed ? Action::kAllocateFailed : Action::kAllocate,
                        .api = api_};
  RecordEvent(event, Stacks::kBoth, call_.caller);
}

void DriverCall::RecordFree(Action action, uint64_t address, int status) const {
  if (!outermost_ || address == 0) return;
  protocol::Event event{.address = address,
                        .status = static_cast<int16_t>(status),
                        .device_kind = device_kind_,
                        .action = action,
                        .api = api_};
  RecordEvent(event, Stacks::kBoth, call_.caller);
}

}  // namespace vramtrace::shim
