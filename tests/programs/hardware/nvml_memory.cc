// nvml_memory UUID [SECONDS]: prints NVML's figures for that GPU: `used` by the first version of
// the call, and `used` and `reserved` by the second. Given a time, it first asks every 10 ms for so
// long.
#include <dlfcn.h>
#include <nvml.h>

#include <array>
#include <chrono>
#include <string>
#include <thread>

#include "expect.h"

#define NVML(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

int main(int argc, char** argv) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  Must(library != nullptr ? NVML(nvmlInit_v2)() : NVML_ERROR_LIBRARY_NOT_FOUND);
  nvmlDevice_t device = nullptr;
  Must(NVML(nvmlDeviceGetHandleByUUID)(argv[1], &device));
  nvmlMemory_t first{};
  for (int samples = argc > 2 ? std::stoi(argv[2]) * 100 : 0; samples > 0; --samples) {
    std::array<nvmlProcessInfo_t, 64> processes{};
    unsigned count = processes.size();
    NVML(nvmlDeviceGetComputeRunningProcesses_v3)(device, &count, processes.data());
    NVML(nvmlDeviceGetMemoryInfo)(device, &first);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  Must(NVML(nvmlDeviceGetMemoryInfo)(device, &first));
  nvmlMemory_v2_t second{};
  second.version = nvmlMemory_v2;
  second.used = first.used;
  if (auto* get = NVML(nvmlDeviceGetMemoryInfo_v2)) Must(get(device, &second));
  std::printf("%llu %llu %llu\n", first.used, second.used, second.reserved);
  return 0;
}
