// The Monitor for NVIDIA's GPUs.
#include <vector>

#include "system/monitor.h"
#include "system/monitor_abi.h"
#include "system/vendor_library.h"

namespace vramtrace {
namespace {

// Works out the number of multiprocessors, or 0, from that of cores, which is all that NVML gives.
// CUDA could tell it, but asking would start CUDA's driver in the collector.
unsigned Multiprocessors(unsigned cores, int major, int minor) {
  const bool narrow = major == 7 || (minor == 0 && (major == 6 || major == 8));
  const unsigned cores_each = narrow ? 64 : 128;
  return major >= 5 && major <= 12 && cores % cores_each == 0 ? cores / cores_each : 0;
}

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

  std::vector<std::string> Ids() override {
    std::vector<std::string> ids;
    unsigned count = 0;
    library_.Call("nvmlDeviceGetCount_v2", &count);
    for (unsigned index = 0; index < count; ++index) {
      if (void* device = nullptr;
          library_.Call("nvmlDeviceGetHandleByIndex_v2", index, &device) == 0) {
        ids.push_back(Text("nvmlDeviceGetUUID", device));
      }
    }
    return ids;
  }

  std::optional<Gpu> Describe(const std::string& device_id) override {
    void* device = nullptr;
    if (library_.Call("nvmlDeviceGetHandleByUUID", device_id.c_str(), &device) != 0) return {};
    const auto ask = [&](const char* function, auto... arguments) {
      return library_.Call(function, device, arguments...) == 0;
    };
    Gpu gpu{.id = device_id};
    gpu.facts.name = Text("nvmlDeviceGetName", device);
    gpu.facts.driver_version = Text("nvmlSystemGetDriverVersion");
    if (int major = 0, minor = 0; ask("nvmlDeviceGetCudaComputeCapability", &major, &minor)) {
      gpu.facts.capability = fmt::format("{}.{}", major, minor);
      if (unsigned cores = 0; ask("nvmlDeviceGetNumGpuCores", &cores)) {
        gpu.facts.multiprocessors = Multiprocessors(cores, major, minor);
      }
    }
    if (NvmlPci pci{}; ask("nvmlDeviceGetPciInfo_v3", &pci)) {
      gpu.pci_address = PciAddress(pci.domain, pci.bus << 8 | pci.slot << 3);
    }
    if (NvmlMemory memory{}; ask("nvmlDeviceGetMemoryInfo", &memory)) {
      gpu.facts.total_bytes = memory.total;
      gpu.used_bytes = memory.used;
    }
    if (NvmlUtilization busy{}; ask("nvmlDeviceGetUtilizationRates", &busy)) {
      gpu.utilization_percent = busy.gpu;
    }
    if (unsigned celsius = 0; ask("nvmlDeviceGetTemperature", kNvmlDieSensor, &celsius)) {
      gpu.celsius = celsius;
    }
    if (unsigned milliwatts = 0; ask("nvmlDeviceGetPowerUsage", &milliwatts)) {
      gpu.watts = milliwatts / 1e3;
    }
    return gpu;
  }

 private:
  std::string Text(const char* function, auto... subject) const {
    VendorText text{};
    library_.Call(function, subject..., text.data(), static_cast<unsigned>(text.size() - 1));
    return text.data();
  }

  std::vector<NvmlProcess> Processes(void* device) const {
    constexpr unsigned kRoomToSpare = 32;
    constexpr int kAttempts = 3;
    unsigned count = 0;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      std::vector<NvmlProcess> processes(count += kRoomToSpare);
      int status = library_.Call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
                                 processes.data());
      // Drivers before CUDA 11.6 lack that version.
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
