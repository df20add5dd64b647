#include <absl/strings/match.h>
#include <fmt/format.h>

#include <optional>

#include "system/monitor.h"
#include "system/monitor_abi.h"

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

 private:
  std::optional<uint32_t> Find(const std::string& address) const {
    uint32_t count = 0;
    library_.Call("rsmi_num_monitor_devices", &count);
    for (uint32_t device = 0; device < count; ++device) {
      uint64_t id = 0;
      if (library_.Call("rsmi_dev_pci_id_get", device, &id) == 0 &&
          absl::EqualsIgnoreCase(address, fmt::format("{:04x}:{:02x}:{:02x}.{:x}", id >> 32,
                                                      id >> 8 & 0xff, id >> 3 & 0x1f, id & 7))) {
        return device;
      }
    }
    return std::nullopt;
  }

  bool ReadProcess(uint32_t pid, uint32_t device, RocmProcess& process) const {
    const int status =
        library_.Call("rsmi_compute_process_info_by_device_get", pid, device, &process);
    if (status >= 0) return status == 0;
    // Earlier releases add up all of a process's devices, which serves only if it has just this
    // one.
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
  const VendorLibrary library(
      folder, {"librocm_smi64.so", "librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6",
               "librocm_smi64.so.5"});
  return library.Call("rsmi_init", uint64_t{0}) == 0 ? std::make_unique<RocmSmi>(library) : nullptr;
}

}  // namespace vramtrace
