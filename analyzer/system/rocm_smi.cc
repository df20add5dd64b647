// The Monitor for AMD's GPUs.
#include <absl/strings/ascii.h>

#include <algorithm>
#include <optional>

#include "system/monitor.h"
#include "system/monitor_abi.h"
#include "system/vendor_library.h"

namespace vramtrace {
namespace {

class RocmSmi : public Monitor {
 public:
  explicit RocmSmi(VendorLibrary library) : library_(library) {}
  ~RocmSmi() override { library_.Call("rsmi_shut_down"); }

  void Read(const std::string& device_id, int32_t pid, DeviceSample& sample) override {
    const std::optional<uint32_t> device = Find(device_id);
    if (!device ||
        library_.Call("rsmi_dev_memory_total_get", *device, kRocmVideoMemory,
                      &sample.capacity_bytes) != 0 ||
        library_.Call("rsmi_dev_memory_usage_get", *device, kRocmVideoMemory, &sample.used_bytes) !=
            0) {
      return;
    }
    sample.reach = SampleReach::kDevice;
    RocmProcess process{};
    if (pid != 0 && ReadProcess(static_cast<uint32_t>(pid), *device, process) &&
        process.bytes != 0) {
      sample.reach = SampleReach::kProcess;
      sample.process_bytes = process.bytes;
    }
  }

  std::vector<std::string> Ids() override {
    uint32_t count = 0;
    library_.Call("rsmi_num_monitor_devices", &count);
    std::vector<std::string> addresses(count);
    for (uint32_t device = 0; device < count; ++device) {
      if (uint64_t id = 0; library_.Call("rsmi_dev_pci_id_get", device, &id) == 0) {
        addresses[device] = PciAddress(id >> 32, id);
      }
    }
    return addresses;
  }

  std::optional<Gpu> Describe(const std::string& device_id) override {
    const std::optional<uint32_t> device = Find(device_id);
    if (!device) return {};
    const auto ask = [this, index = *device](const char* function, auto... arguments) {
      return library_.Call(function, index, arguments...) == 0;
    };
    Gpu gpu{.id = device_id, .pci_address = absl::AsciiStrToLower(device_id)};
    AddAmdTopology(gpu);
    VendorText text{};
    if (ask("rsmi_dev_name_get", text.data(), text.size() - 1)) gpu.facts.name = text.data();
    if (library_.Call("rsmi_version_str_get", kRocmDriver, text.data(),
                      static_cast<uint32_t>(text.size() - 1)) == 0) {
      gpu.facts.driver_version = text.data();
    }
    ask("rsmi_dev_memory_total_get", kRocmVideoMemory, &gpu.facts.total_bytes);
    if (uint64_t bytes = 0; ask("rsmi_dev_memory_usage_get", kRocmVideoMemory, &bytes)) {
      gpu.used_bytes = bytes;
    }
    if (uint32_t busy = 0; ask("rsmi_dev_busy_percent_get", &busy)) gpu.utilization_percent = busy;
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
    return gpu;
  }

 private:
  std::optional<uint32_t> Find(const std::string& address) {
    const std::vector<std::string> addresses = Ids();
    const auto found =
        std::find(addresses.begin(), addresses.end(), absl::AsciiStrToLower(address));
    if (address.empty() || found == addresses.end()) return std::nullopt;
    return static_cast<uint32_t>(found - addresses.begin());
  }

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

std::unique_ptr<Monitor> Monitor::OpenRocmSmi(const Path& folder) {
  const VendorLibrary library(folder,
                              {"librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6",
                               "librocm_smi64.so.5", "librocm_smi64.so"});
  return library.Call("rsmi_init", uint64_t{0}) == 0 ? std::make_unique<RocmSmi>(library) : nullptr;
}

}  // namespace vramtrace
