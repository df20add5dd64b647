// The HIP runtime.
#include "base/system.h"
#include "hooks/driver_call.h"
#include "hooks/gpu_api.h"
#include "hooks/hook_table.h"

namespace vramtrace::shim {
namespace {

using protocol::Api;
using protocol::DeviceKind;

int Malloc(Call call, void** address, size_t bytes) {
  const DriverCall traced(call, Api::kHip, DeviceKind::kHip);
  // Asked first: before ROCm 7 every call overwrites the last error, even one that succeeds.
  const int16_t device = traced.CurrentDevice("hipGetDevice");
  const int status = call.As<api::Malloc>()(address, bytes);
  traced.Allocated(status, address, bytes, device);
  return status;
}

int Free(Call call, void* address) {
  return DriverCall(call, Api::kHip, DeviceKind::kHip).Free(address);
}

constexpr std::array kRows = {
    HookRow{"hipMalloc", Wrappers<Malloc>::Wrap},
    HookRow{"hipFree", Wrappers<Free>::Wrap},
};

}  // namespace

constinit const std::span<const HookRow> kHipHooks = kRows;

VRAMTRACE_EXPORT int hipMalloc(void** address, size_t bytes) {
  return Intercept<Malloc>(__func__, api::kHipErrorNoDevice, address, bytes);
}

VRAMTRACE_EXPORT int hipFree(void* address) {
  return Intercept<Free>(__func__, api::kHipErrorNoDevice, address);
}

}  // namespace vramtrace::shim
