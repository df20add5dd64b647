// libamdhip64. As before ROCm 7, every call overwrites the last error, even one that succeeds.
#include <hip/hip_runtime_api.h>

#include <utility>

#include "device_memory.h"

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
  *address = bytes == 0 ? nullptr : simgpu::Allocate(t_device, bytes);
  return Report(*address != nullptr || bytes == 0 ? hipSuccess : hipErrorOutOfMemory);
}

hipError_t hipFree(void* address) {
  return Report(address == nullptr || simgpu::Free(address) ? hipSuccess : hipErrorInvalidValue);
}
