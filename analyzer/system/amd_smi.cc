// The AmdLibrary of AMD SMI. A version whose structs are not known is asked only for plain numbers.
#include <algorithm>
#include <cstring>

#include "system/amd_library.h"
#include "system/monitor_abi.h"
#include "system/vendor_library.h"

namespace vramtrace {
namespace {

class AmdSmi : public AmdLibrary {
 public:
  explicit AmdSmi(VendorLibrary library) : library_(library) {
    const uint32_t major =
        library_.Get<AmdVersion>("amdsmi_get_lib_version").value_or(AmdVersion{}).major;
    knows_structs_ = major >= kAmdFirstKnownVersion && major <= kAmdLastKnownVersion;
    for (void* socket : Handles("amdsmi_get_socket_handles")) {
      for (void* processor : Handles("amdsmi_get_processor_handles", socket)) {
        processors_.push_back(processor);
      }
    }
  }
  ~AmdSmi() override { library_.Call("amdsmi_shut_down"); }

  std::vector<std::string> Addresses() const override {
    std::vector<std::string> addresses;
    for (void* processor : processors_) {
      const auto id = library_.Get<uint64_t>("amdsmi_get_gpu_bdf_id", processor);
      addresses.push_back(id ? PciAddress(*id >> 32, *id) : "");
    }
    return addresses;
  }

  std::optional<uint64_t> VideoTotal(uint32_t device) const override {
    return library_.Get<uint64_t>("amdsmi_get_gpu_memory_total", processors_[device],
                                  kRocmVideoMemory);
  }

  std::optional<uint64_t> Used(uint32_t device, int kind) const override {
    return library_.Get<uint64_t>("amdsmi_get_gpu_memory_usage", processors_[device], kind);
  }

  uint64_t ProcessBytes(uint32_t device, int kind, uint32_t pid) const override {
    for (const AmdProcess& process : Processes(processors_[device])) {
      if (process.pid != pid) continue;
      // Releases differ in which of the two they give an APU's blocks under.
      return std::max(process.video_bytes, kind == kRocmSystemMemory ? process.system_bytes : 0);
    }
    return 0;
  }

  void AddDetails(uint32_t device, Gpu& gpu) const override {
    void* processor = processors_[device];
    for (const int sensor : {kRocmEdgeSensor, kRocmJunctionSensor}) {
      const auto celsius =
          library_.Get<int64_t>("amdsmi_get_temp_metric", processor, sensor, kRocmCurrentReading);
      if (celsius && !gpu.celsius) gpu.celsius = static_cast<double>(*celsius);
    }
    if (!knows_structs_) return;
    gpu.facts.name = FirstText("amdsmi_get_gpu_asic_info", processor);
    gpu.facts.driver_version = FirstText("amdsmi_get_gpu_driver_info", processor);
    const auto busy = library_.Get<AmdActivity>("amdsmi_get_gpu_activity", processor);
    if (busy && busy->percent < kAmdLeastNotAvailable) gpu.utilization_percent = busy->percent;
    if (const auto power = library_.Get<AmdPower>("amdsmi_get_power_info", processor)) {
      for (const uint32_t watts : {power->current_watts, power->average_watts}) {
        if (watts < kAmdLeastNotAvailable && !gpu.watts) gpu.watts = watts;
      }
    }
  }

 private:
  template <typename... Owner>
  std::vector<void*> Handles(const char* function, Owner... owner) const {
    uint32_t count = 0;
    if (library_.Call(function, owner..., &count, nullptr) != 0) return {};
    std::vector<void*> handles(count);
    if (library_.Call(function, owner..., &count, handles.data()) != 0) return {};
    handles.resize(std::min<size_t>(count, handles.size()));
    return handles;
  }

  std::string FirstText(const char* function, void* processor) const {
    const auto text = library_.Get<AmdText>(function, processor).value_or(AmdText{}).text;
    return {text.data(), strnlen(text.data(), text.size())};
  }

  std::vector<AmdProcess> Processes(void* processor) const {
    if (!knows_structs_) return {};
    return library_.List<AmdProcess>("amdsmi_get_gpu_process_list", processor, kAmdOutOfResources)
        .value_or(std::vector<AmdProcess>());
  }

  VendorLibrary library_;
  bool knows_structs_ = false;
  std::vector<void*> processors_;
};

}  // namespace

// AMD's wheels have only the name with the version.
std::unique_ptr<AmdLibrary> AmdLibrary::OpenAmdSmi(const Path& folder) {
  const VendorLibrary library(
      folder, {"libamd_smi.so.27", "libamd_smi.so.26", "libamd_smi.so.28", "libamd_smi.so"});
  return library.Call("amdsmi_init", kAmdInitGpus) == 0 ? std::make_unique<AmdSmi>(library)
                                                        : nullptr;
}

}  // namespace vramtrace
