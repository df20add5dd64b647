// libamdhip64. As before ROCm 7, every call overwrites the last error, even one that succeeds.
#include <hip/hip_runtime_api.h>

#include <utility>

#include "core/blocks.h"
#include "core/machine.h"

namespace {

thread_local int t_device = 0;
thread_local hipError_t t_last_error = hipSuccess;

hipError_t Report(hipError_t status) { return t_last_error = status; }

}  // namespace

hipError_t hipGetLastError() { return std::exchange(t_last_error, hipSuccess); }

hipError_t hipSetDevice(int device) {
  if (device < 0 || device >= simgpu::DeviceCount()) return Report(hipErrorInvalidDevice);
  t_device = device;
  return Report(hipSuccess);
}

hipError_t hipGetDevice(int* device) {
  *device = t_device;
  return Report(hipSuccess);
}

hipError_t hipMalloc(void** address, size_t bytes) {
  if (address == nullptr) return Report(hipErrorInvalidValue);
  *address = nullptr;
  if (bytes == 0) return Report(hipSuccess);
  return Report(static_cast<hipError_t>(simgpu::Allocate(
      address, {bytes, {simgpu::Place::kDevice, t_device}, simgpu::Origin::kLinear})));
}

hipError_t hipFree(void* address) {
  if (address == nullptr) return Report(hipSuccess);
  return Report(static_cast<hipError_t>(simgpu::Free(address, {simgpu::Origin::kLinear})));
}
