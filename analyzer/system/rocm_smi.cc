// The AmdLibrary of ROCm SMI.
#include "system/amd_library.h"
#include "system/monitor_abi.h"
#include "system/vendor_library.h"

namespace vramtrace {
namespace {

class RocmSmi : public AmdLibrary {
 public:
  explicit RocmSmi(VendorLibrary library) : library_(library) {}
  ~RocmSmi() override { library_.Call("rsmi_shut_down"); }

  std::vector<std::string> Addresses() const override {
    uint32_t count = 0;
    library_.Call("rsmi_num_monitor_devices", &count);
    std::vector<std::string> addresses(count);
    for (uint32_t device = 0; device < count; ++device) {
      if (const auto id = library_.Get<uint64_t>("rsmi_dev_pci_id_get", device)) {
        addresses[device] = PciAddress(*id >> 32, *id);
      }
    }
    return addresses;
  }

  std::optional<uint64_t> VideoTotal(uint32_t device) const override {
    return library_.Get<uint64_t>("rsmi_dev_memory_total_get", device, kRocmVideoMemory);
  }

  std::optional<uint64_t> Used(uint32_t device, int kind) const override {
    return library_.Get<uint64_t>("rsmi_dev_memory_usage_get", device, kind);
  }

  // The kernel counts what a process asked for as VRAM, wherever it then lies.
  uint64_t ProcessBytes(uint32_t device, int /*kind*/, uint32_t pid) const override {
    RocmProcess process{};
    return ReadProcess(pid, device, process) ? process.bytes : 0;
  }

  void AddDetails(uint32_t device, Gpu& gpu) const override {
    const auto ask = [&](const char* function, auto... arguments) {
      return library_.Call(function, device, arguments...) == 0;
    };
    VendorText text{};
    if (ask("rsmi_dev_name_get", text.data(), text.size() - 1)) gpu.facts.name = text.data();
    if (library_.Call("rsmi_version_str_get", kRocmDriver, text.data(),
                      static_cast<uint32_t>(text.size() - 1)) == 0) {
      gpu.facts.driver_version = text.data();
    }
    gpu.utilization_percent = library_.Get<uint32_t>("rsmi_dev_busy_percent_get", device);
    // From the MI300 on, there is no edge sensor and no average power.
    if (int64_t millis = 0;
        ask("rsmi_dev_temp_metric_get", kRocmEdgeSensor, kRocmCurrentReading, &millis) ||
        ask("rsmi_dev_temp_metric_get", kRocmJunctionSensor, kRocmCurrentReading, &millis)) {
      gpu.celsius = static_cast<double>(millis) / 1e3;
    }
    if (uint64_t micros = 0; ask("rsmi_dev_power_ave_get", 0U, &micros) ||
                             ask("rsmi_dev_current_socket_power_get", &micros)) {
      gpu.watts = static_cast<double>(micros) / 1e6;
    }
  }

 private:
  bool ReadProcess(uint32_t pid, uint32_t device, RocmProcess& process) const {
    const int status =
        library_.Call("rsmi_compute_process_info_by_device_get", pid, device, &process);
    if (status >= 0) return status == 0;
    // A release of ROCm without that function gives only the sum over all the process's devices.
    // That is this device's figure if the process uses no other.
    std::array<uint32_t, 64> devices{};
    auto count = static_cast<uint32_t>(devices.size());
    return library_.Call("rsmi_compute_process_gpus_get", pid, devices.data(), &count) == 0 &&
           count == 1 && devices[0] == device &&
           library_.Call("rsmi_compute_process_info_by_pid_get", pid, &process) == 0;
  }

  VendorLibrary library_;
};

}  // namespace

std::unique_ptr<AmdLibrary> AmdLibrary::OpenRocmSmi(const Path& folder) {
  const VendorLibrary library(folder,
                              {"librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6",
                               "librocm_smi64.so.5", "librocm_smi64.so"});
  return library.Call("rsmi_init", uint64_t{0}) == 0 ? std::make_unique<RocmSmi>(library) : nullptr;
}

}  // namespace vramtrace
