// The shared CUDA runtime. A static one is seen at the driver, in cuda_driver.cc.
#include "base/system.h"
#include "hooks/driver_call.h"
#include "hooks/gpu_api.h"
#include "hooks/hook_table.h"

namespace vramtrace::shim {
namespace {

using protocol::Api;
using protocol::DeviceKind;

int Malloc(Call call, void** address, size_t bytes) {
  const DriverCall traced(call, Api::kCudaRuntime, DeviceKind::kCuda);
  const int status = call.As<api::Malloc>()(address, bytes);
  // After any other error the query could fail too, and replace the program's last error.
  const bool working = status == api::kSuccess || status == api::kCudaErrorMemoryAllocation ||
                       status == api::kCudaErrorInvalidValue;
  traced.Allocated(status, address, bytes,
                   working ? traced.CurrentDevice("cudaGetDevice") : protocol::kUnknownDevice);
  return status;
}

int Free(Call call, void* address) {
  return DriverCall(call, Api::kCudaRuntime, DeviceKind::kCuda).Free(address);
}

constexpr std::array kRows = {
    HookRow{"cudaMalloc", Wrappers<Malloc>::Wrap},
    HookRow{"cudaFree", Wrappers<Free>::Wrap},
};

}  // namespace

constinit const std::span<const HookRow> kCudaRuntimeHooks = kRows;

VRAMTRACE_EXPORT int cudaMalloc(void** address, size_t bytes) {
  return Intercept<Malloc>(__func__, api::kCudaErrorInsufficientDriver, address, bytes);
}

VRAMTRACE_EXPORT int cudaFree(void* address) {
  return Intercept<Free>(__func__, api::kCudaErrorInsufficientDriver, address);
}

}  // namespace vramtrace::shim
