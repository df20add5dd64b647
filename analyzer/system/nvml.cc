// The Monitor for NVIDIA's GPUs.
#include <algorithm>
#include <map>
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
    void* device = Find(device_id);
    if (device == nullptr) return;
    // A GPU that shares the system's memory has no figures of its own, but may list processes.
    if (const std::optional<NvmlMemory2> memory = MemoryOf(device)) {
      sample.reach = SampleReach::kDevice;
      sample.used_bytes = memory->used;
      sample.capacity_bytes = memory->total - std::min(memory->total, memory->reserved);
    }
    if (const auto bytes = pid != 0 ? ProcessBytes(device, pid) : std::nullopt) {
      sample.reach = SampleReach::kProcess;
      sample.process_bytes = *bytes;
    }
  }

  // A board that is cut into MIG slices is given as those.
  std::vector<std::string> Ids() override {
    std::vector<std::string> ids;
    const unsigned count = library_.Get<unsigned>("nvmlDeviceGetCount_v2").value_or(0);
    for (unsigned index = 0; index < count; ++index) {
      const std::optional<void*> board =
          library_.Get<void*>("nvmlDeviceGetHandleByIndex_v2", index);
      if (!board) continue;
      std::vector<void*> devices = SlicesOf(*board);
      if (devices.empty()) devices = {*board};
      for (void* device : devices) ids.push_back(Text("nvmlDeviceGetUUID", device));
    }
    return ids;
  }

  std::optional<Gpu> Describe(const std::string& device_id) override {
    void* device = Find(device_id);
    if (device == nullptr) return {};
    void* board = library_.Get<void*>("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", device)
                      .value_or(device);
    const auto ask = [&](const char* function, auto... arguments) {
      return library_.Call(function, board, arguments...) == 0;
    };
    Gpu gpu{.id = board == device ? device_id : Text("nvmlDeviceGetUUID", device)};
    gpu.facts.name = Text("nvmlDeviceGetName", device);
    gpu.facts.driver_version = Text("nvmlSystemGetDriverVersion");
    if (int major = 0, minor = 0; ask("nvmlDeviceGetCudaComputeCapability", &major, &minor)) {
      gpu.facts.capability = fmt::format("{}.{}", major, minor);
      if (unsigned cores = 0; board == device && ask("nvmlDeviceGetNumGpuCores", &cores)) {
        gpu.facts.multiprocessors = Multiprocessors(cores, major, minor);
      }
    }
    if (const auto slice = library_.Get<NvmlSlice>("nvmlDeviceGetAttributes_v2", device)) {
      gpu.facts.multiprocessors = slice->multiprocessors;
    }
    if (NvmlPci pci{}; ask("nvmlDeviceGetPciInfo_v3", &pci)) {
      gpu.pci_address = PciAddress(pci.domain, pci.bus << 8 | pci.slot << 3);
    }
    if (const std::optional<NvmlMemory2> memory = MemoryOf(device)) {
      gpu.facts.total_bytes = memory->total;
      gpu.used_bytes = memory->used;
      if (memory->reserved != 0) gpu.driver_reserve_bytes = memory->reserved;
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
  // CUDA's UUID does not say whether it is a board's or a MIG slice's, and NVML spells them apart.
  // The handle is kept, since a search may wake every GPU.
  void* Find(const std::string& device_id) {
    if (device_id.empty()) return nullptr;
    void*& device = devices_[device_id];
    const std::string uuid = device_id.substr(std::min(device_id.find('-'), device_id.size()));
    for (const char* prefix : {"GPU", "MIG"}) {
      if (device != nullptr) break;
      device = library_.Get<void*>("nvmlDeviceGetHandleByUUID", (prefix + uuid).c_str())
                   .value_or(nullptr);
    }
    return device;
  }

  std::vector<void*> SlicesOf(void* board) const {
    std::vector<void*> slices;
    const unsigned most =
        library_.Get<unsigned>("nvmlDeviceGetMaxMigDeviceCount", board).value_or(0);
    for (unsigned index = 0; index < most; ++index) {
      const auto slice = library_.Get<void*>("nvmlDeviceGetMigDeviceHandleByIndex", board, index);
      if (slice) slices.push_back(*slice);
    }
    return slices;
  }

  std::string Text(const char* function, auto... subject) const {
    VendorText text{};
    library_.Call(function, subject..., text.data(), static_cast<unsigned>(text.size() - 1));
    return text.data();
  }

  // Drivers before CUDA 11.6 have only the earlier versions of this call and the next.
  std::optional<NvmlMemory2> MemoryOf(void* device) const {
    if (auto memory = library_.Get<NvmlMemory2>("nvmlDeviceGetMemoryInfo_v2", device))
      return memory;
    const auto first = library_.Get<NvmlMemory>("nvmlDeviceGetMemoryInfo", device);
    if (!first) return std::nullopt;
    return NvmlMemory2{.total = first->total, .free = first->free, .used = first->used};
  }

  std::optional<uint64_t> ProcessBytes(void* device, int32_t pid) const {
    constexpr std::array<std::pair<const char*, const char*>, 2> kLists = {{
        {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"},
        {"nvmlDeviceGetMPSComputeRunningProcesses_v3",
         "nvmlDeviceGetMPSComputeRunningProcesses_v2"},
    }};
    for (const auto& [function, earlier] : kLists) {
      auto processes = library_.List<NvmlProcess>(function, device, kNvmlInsufficientSize);
      if (!processes)
        processes = library_.List<NvmlProcess>(earlier, device, kNvmlInsufficientSize);
      for (const NvmlProcess& process : processes.value_or(std::vector<NvmlProcess>())) {
        if (process.pid == static_cast<uint32_t>(pid) && process.bytes != kNvmlNotAvailable)
          return process.bytes;
      }
    }
    return std::nullopt;
  }

  VendorLibrary library_;
  std::map<std::string, void*> devices_;
};

}  // namespace

std::unique_ptr<Monitor> Monitor::OpenNvml(const Path& folder) {
  const VendorLibrary library(folder, {"libnvidia-ml.so.1"});
  return library.Call("nvmlInit_v2") == 0 ? std::make_unique<Nvml>(library) : nullptr;
}

}  // namespace vramtrace
