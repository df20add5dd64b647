// Reports blocks as the allocator of PyTorch's ROCm build does. Built as libc10_hip.so.
#include <hip/hip_runtime_api.h>

#include <cstdint>

#include "../expect.h"

namespace c10 {

struct Device {
  int8_t type;
  int8_t index;
};

void reportMemoryUsageToProfiler(void* address, int64_t bytes, size_t allocated, size_t reserved,
                                 Device device);

}  // namespace c10

// ROCm builds have reported both of PyTorch's device types, CUDA and HIP.
extern "C" void Allocate(int8_t device_type, int64_t bytes) {
  constexpr size_t kSegmentBytes = 2 << 20;
  void* segment = nullptr;
  Must(hipMalloc(&segment, kSegmentBytes));
  c10::reportMemoryUsageToProfiler(segment, bytes, 0, kSegmentBytes, {device_type, 0});
}
