// libamdhip64: devices, errors, and the contexts that free nothing.
#include <dlfcn.h>

#include <bit>
#include <cstdio>
#include <utility>

#include "core/blocks.h"
#include "core/machine.h"
#include "core/pools.h"
#include "core/sharing.h"
#include "hip/hip.h"

namespace {

thread_local int t_device = 0;
thread_local hipError_t t_last_error = hipSuccess;

Status Check(int device) { return IsDevice(device) ? kOk : kInvalidDevice; }

// It takes whatever has an address and belongs to this device alone: unlike CUDA's, pools too, but
// not arrays. Host memory belongs to all devices.
Status Reset() {
  const auto lock = Lock();
  DestroyPoolsOn(t_device);
  FreeIf([](const Block& block) {
    const bool on_host = block.place.kind == Place::kPinned || block.place.kind == Place::kManaged;
    return on_host ? DeviceCount() == 1 : block.place.device == t_device;
  });
  DestroyStreamsOf(*TopContext());
  DropImportsOf(*TopContext());
  return kOk;
}

}  // namespace

int simgpu::CurrentDevice() { return t_device; }

Status simgpu::Enter() {
  Context* context = nullptr;
  if (CurrentContext(&context) == kOk && context->device == t_device) return kOk;
  Handle primary = nullptr;
  if (const Status error = RetainPrimaryContext(&primary, t_device)) return error;
  return SetContext(primary);
}

hipError_t simgpu::Report(int status) { return t_last_error = static_cast<hipError_t>(status); }

hipError_t hipGetLastError() { return std::exchange(t_last_error, hipSuccess); }
hipError_t hipPeekAtLastError() { return t_last_error; }

hipError_t hipInit(unsigned int /*flags*/) { return Report(DeviceCount() > 0 ? kOk : kNoDevice); }

hipError_t hipRuntimeGetVersion(int* version) {
  return Report(Give(version, SIMGPU_ROCM == 5 ? 50221153 : 60342134));
}

hipError_t hipGetDeviceCount(int* count) {
  const Status status = Give(count, DeviceCount());
  return Report(DeviceCount() > 0 ? status : kNoDevice);
}

hipError_t hipSetDevice(int device) {
  return Report(IsDevice(device) ? Give(&t_device, device) : kInvalidDevice);
}

hipError_t hipGetDevice(int* device) { return Report(Give(device, t_device)); }

hipError_t hipDeviceGetPCIBusId(char* id, int length, int device) {
  if (!IsDevice(device)) return Report(kInvalidDevice);
  if (id == nullptr || length <= 0) return Report(kInvalidValue);
  const int needed =
      std::snprintf(id, static_cast<size_t>(length), "%s", PciBusId(BoardOf(device)).c_str());
  return Report(needed < length ? kOk : kInvalidValue);
}

hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  if (!IsDevice(device)) return Report(kInvalidDevice);
  if (name == nullptr || length <= 0) return Report(kInvalidValue);
  std::snprintf(name, static_cast<size_t>(length), "Simulated AMD GPU");
  return Report(kOk);
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return Report(IsDevice(device) ? Give(bytes, size_t{Capacity()}) : kInvalidDevice);
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  if (!IsDevice(device)) return Report(kInvalidDevice);
  return Report(Give(uuid, std::bit_cast<hipUUID>(Uuid(BoardOf(device)))));
}

hipError_t hipDeviceSynchronize() { return SIMGPU_RUN(SynchronizeContext(*TopContext())); }
hipError_t hipDeviceReset() { return SIMGPU_RUN(Reset()); }

hipError_t hipDevicePrimaryCtxRetain(hipCtx_t* context, hipDevice_t device) {
  return Report(IsDevice(device) ? Give(Out(context), &PrimaryContext(device)) : kInvalidDevice);
}

hipError_t hipDevicePrimaryCtxRelease(hipDevice_t device) { return Report(Check(device)); }
hipError_t hipDevicePrimaryCtxReset(hipDevice_t /*device*/) { return Report(kOk); }

hipError_t hipCtxCreate(hipCtx_t* context, unsigned int /*flags*/, hipDevice_t device) {
  return Report(IsDevice(device) ? Give(Out(context), &PrimaryContext(device)) : kInvalidValue);
}

hipError_t hipCtxDestroy(hipCtx_t context) {
  return Report(context != nullptr ? kOk : kInvalidValue);
}

#if SIMGPU_ROCM >= 6
// Like AMD's, it asks the loader.
hipError_t hipGetProcAddress(const char* name, void** function, int /*version*/, uint64_t /*flags*/,
                             int* status) {
  if (name == nullptr || *name == '\0' || function == nullptr) return Report(kInvalidValue);
  static void* self = dlopen("libamdhip64.so.6", RTLD_NOW);
  *function = dlsym(self, name);
  Give(status, *function != nullptr ? 0 : 1);
  return Report(*function != nullptr ? kOk : kInvalidValue);
}
#endif
