#include <vector>

#include "system/monitor.h"
#include "system/monitor_abi.h"

namespace vramtrace {
namespace {

class Nvml : public Monitor {
 public:
  explicit Nvml(VendorLibrary library) : library_(library) {}
  ~Nvml() override { library_.Call("nvmlShutdown"); }

  void Read(const std::string& device_id, int32_t pid, DeviceSample& sample) override {
    void* device = nullptr;
    NvmlMemory memory{};
    if (library_.Call("nvmlDeviceGetHandleByUUID", device_id.c_str(), &device) != 0) return;
    // A GPU that shares the system's memory has no figures of its own, but may list processes.
    if (library_.Call("nvmlDeviceGetMemoryInfo", device, &memory) == 0) {
      sample.reach = SampleReach::kDevice;
      sample.used_bytes = memory.used;
      sample.capacity_bytes = memory.total;
    }
    for (const NvmlProcess& process : Processes(device)) {
      if (pid == 0 || process.pid != static_cast<uint32_t>(pid) ||
          process.bytes == kNvmlNotAvailable)
        continue;
      sample.reach = SampleReach::kProcess;
      sample.process_bytes = process.bytes;
    }
  }

 private:
  std::vector<NvmlProcess> Processes(void* device) const {
    constexpr unsigned kRoomToSpare = 32;
    constexpr int kAttempts = 3;
    unsigned count = 0;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      std::vector<NvmlProcess> processes(count += kRoomToSpare);
      int status = library_.Call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
                                 processes.data());
      if (status < 0) {
        status = library_.Call("nvmlDeviceGetComputeRunningProcesses_v2", device, &count,
                               processes.data());
      }
      if (status == kNvmlInsufficientSize) continue;
      processes.resize(status == 0 ? count : 0);
      return processes;
    }
    return {};
  }

  VendorLibrary library_;
};

}  // namespace

std::unique_ptr<Monitor> Monitor::OpenNvml(const Path& folder) {
  const VendorLibrary library(folder, {"libnvidia-ml.so.1"});
  return library.Call("nvmlInit_v2") == 0 ? std::make_unique<Nvml>(library) : nullptr;
}

}  // namespace vramtrace
