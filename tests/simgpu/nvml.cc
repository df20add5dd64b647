// libnvidia-ml.so.1: what PyTorch needs to count devices and to word an out-of-memory error.
#include "device_memory.h"

namespace {

constexpr int kNotSupported = 3;

}  // namespace

extern "C" {
int nvmlInit() { return 0; }
int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetCount_v2(unsigned int* count) {
  *count = static_cast<unsigned int>(simgpu::DeviceCount());
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* /*id*/, void** device) {
  *device = nullptr;
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses(void* /*device*/, unsigned int* count,
                                         void* /*processes*/) {
  *count = 0;
  return 0;
}

int nvmlDeviceGetNvLinkRemoteDeviceType() { return kNotSupported; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2() { return kNotSupported; }
int nvmlDeviceGetGpuFabricInfoV() { return kNotSupported; }
int nvmlSystemGetCudaDriverVersion_v2() { return kNotSupported; }
}
