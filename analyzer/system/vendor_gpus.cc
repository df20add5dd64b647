#include "system/vendor_gpus.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "host/settings.h"
#include "system/monitor.h"
#include "system/monitor_abi.h"
#include "system/vendor_library.h"

namespace vramtrace {
namespace {

// Discards stdout and stderr while it lives, because AMD's libraries print their errors to both.
class OutputSilencer {
 public:
  OutputSilencer() {
    const File nowhere("/dev/null", O_WRONLY);
    Redirect(nowhere.descriptor(), nowhere.descriptor());
  }
  ~OutputSilencer() { Redirect(output_.descriptor(), errors_.descriptor()); }
  OutputSilencer(const OutputSilencer&) = delete;
  OutputSilencer& operator=(const OutputSilencer&) = delete;

 private:
  static void Redirect(int output, int errors) {
    std::fflush(stdout);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
  }

  File output_{"stdout", dup(STDOUT_FILENO), nullptr};
  File errors_{"stderr", dup(STDERR_FILENO), nullptr};
};

// The devices that CUDA or HIP would show a program. A Monitor cannot tell that: only the runtime
// knows its own order, and which devices are hidden.
struct Runtime {
  int status = VendorLibrary::kMissing;
  std::string version = {};
  std::vector<Gpu> devices = {};
};

Gpu Describe(Monitor* monitor, const std::string& id) {
  return (monitor != nullptr ? monitor->Describe(id) : std::nullopt).value_or(Gpu{.id = id});
}

std::string Text(const VendorLibrary& library, const char* function, int device) {
  VendorText text{};
  library.Call(function, text.data(), static_cast<int>(text.size() - 1), device);
  return text.data();
}

// Formats the device's UUID as NVML does a board's. Only the second version gives a MIG slice's
// own.
std::string CudaUuid(const VendorLibrary& cuda, int device) {
  std::array<uint8_t, 16> uuid{};
  if (cuda.Call("cuDeviceGetUuid_v2", uuid.data(), device) != 0) {
    cuda.Call("cuDeviceGetUuid", uuid.data(), device);
  }
  const auto part = [&uuid](size_t start, size_t size) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(start, size), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2),
                     part(10, 6));
}

Runtime AskCuda(Monitor* monitor) {
  const VendorLibrary cuda({}, {"libcuda.so.1"});
  Runtime runtime{.status = cuda.Call("cuInit", 0U)};
  if (int version = 0; cuda.Call("cuDriverGetVersion", &version) == 0) {
    runtime.version = fmt::format("{}.{}", version / 1000, version / 10 % 100);
  }
  int count = 0;
  if (runtime.status == 0) cuda.Call("cuDeviceGetCount", &count);
  for (int device = 0; device < count; ++device) {
    const auto attribute = [&](int which) {
      int value = 0;
      cuda.Call("cuDeviceGetAttribute", &value, which, device);
      return value;
    };
    Gpu gpu = Describe(monitor, CudaUuid(cuda, device));
    gpu.pci_address = absl::AsciiStrToLower(Text(cuda, "cuDeviceGetPCIBusId", device));
    if (gpu.facts.name.empty()) gpu.facts.name = Text(cuda, "cuDeviceGetName", device);
    if (gpu.facts.total_bytes == 0)
      cuda.Call("cuDeviceTotalMem_v2", &gpu.facts.total_bytes, device);
    gpu.facts.capability = fmt::format("{}.{}", attribute(kCudaMajor), attribute(kCudaMinor));
    gpu.facts.multiprocessors = static_cast<uint32_t>(attribute(kCudaMultiprocessors));
    runtime.devices.push_back(std::move(gpu));
  }
  return runtime;
}

Runtime AskHip(Monitor* monitor, const Path& folder) {
  const VendorLibrary hip(
      folder, {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"});
  int count = 0;
  Runtime runtime{.status = hip.Call("hipGetDeviceCount", &count)};
  if (runtime.status != 0) return runtime;
  if (int version = 0; hip.Call("hipRuntimeGetVersion", &version) == 0) {
    runtime.version = fmt::format("{}.{}", version / 10'000'000, version / 100'000 % 100);
  }
  for (int device = 0; device < count; ++device) {
    Gpu gpu = Describe(monitor, absl::AsciiStrToLower(Text(hip, "hipDeviceGetPCIBusId", device)));
    gpu.pci_address = gpu.id;
    if (gpu.facts.name.empty()) gpu.facts.name = Text(hip, "hipDeviceGetName", device);
    if (gpu.facts.total_bytes == 0) hip.Call("hipDeviceTotalMem", &gpu.facts.total_bytes, device);
    AddAmdTopology(gpu);
    runtime.devices.push_back(std::move(gpu));
  }
  return runtime;
}

void Add(DeviceKind kind, Runtime runtime, Monitor* monitor, Machine& machine) {
  std::vector<Gpu>& gpus = runtime.devices;
  const size_t visible = gpus.size();
  for (const std::string& id : monitor != nullptr ? monitor->Ids() : std::vector<std::string>()) {
    if (std::none_of(gpus.begin(), gpus.end(), [&id](const Gpu& gpu) { return gpu.id == id; })) {
      gpus.push_back(Describe(monitor, id));
    }
  }
  // If no runtime is installed, the GPUs still count as usable, since a program may bring its own,
  // as PyTorch's ROCm wheels do.
  const bool is_missing = runtime.status == VendorLibrary::kMissing;
  for (size_t i = 0; i < gpus.size(); ++i) {
    gpus[i].facts.kind = kind;
    gpus[i].facts.index =
        static_cast<int16_t>(i < visible || is_missing ? static_cast<int>(i) : -1);
  }
  const bool is_cuda = kind == DeviceKind::kCuda;
  const char* api = is_cuda ? "CUDA" : "HIP";
  if (is_missing && !gpus.empty()) {
    machine.notes.push_back(
        fmt::format("{}'s library was not found, so programs that do not bring "
                    "one cannot use these GPUs",
                    api));
  } else if (runtime.status > 0 && runtime.status != kNoDevice && (is_cuda || !gpus.empty())) {
    machine.notes.push_back(fmt::format("{} cannot start: error {}{}", api, runtime.status,
                                        runtime.status == kCudaDriverMismatch
                                            ? ", the kernel's driver is of another version"
                                            : ""));
  } else if (monitor == nullptr && !gpus.empty()) {
    machine.notes.push_back(
        fmt::format("without {}, there are no figures for memory in use, here "
                    "or in traces",
                    is_cuda ? "NVML" : "ROCm SMI or AMD SMI"));
  }
  if (machine.api_version.empty() && visible > 0) machine.api_version = runtime.version;
  machine.gpus.insert(machine.gpus.end(), gpus.begin(), gpus.end());
}

}  // namespace

void AddVendorGpus(Machine& machine) {
  const OutputSilencer silence;
  const std::unique_ptr<Monitor> nvml = Monitor::OpenNvml({});
  Add(DeviceKind::kCuda, AskCuda(nvml.get()), nvml.get(), machine);

  const char* chosen = protocol::Setting("ROCM_PATH");
  const Path rocm = Path(chosen != nullptr ? chosen : "/opt/rocm") / "lib";
  const std::unique_ptr<Monitor> smi = Monitor::OpenAmd(rocm);
  Add(DeviceKind::kHip, AskHip(smi.get(), rocm), smi.get(), machine);

  std::stable_partition(machine.gpus.begin(), machine.gpus.end(),
                        [](const Gpu& gpu) { return gpu.facts.index >= 0; });
}

}  // namespace vramtrace
