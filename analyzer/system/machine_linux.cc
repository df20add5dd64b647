#include <gnu/libc-version.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/file.h"
#include "system/host_memory.h"
#include "system/machine.h"
#include "system/vendor_gpus.h"

namespace vramtrace {
namespace {

struct Vendor {
  std::string_view id;
  const char* name;
  std::string_view compute_driver;  // Empty if this vendor's GPUs are not traced.
};

// Other makers' display adapters are left out: they are emulated, or drive a server's console.
constexpr std::array<Vendor, 3> kVendors = {
    {{"10de", "NVIDIA", "nvidia"}, {"1002", "AMD", "amdgpu"}, {"8086", "Intel", ""}}};

// The rest of the file's first line that begins with `start`. Empty if there is none.
std::string After(std::string_view start, const Path& path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return {};
}

std::string ModelName(const Vendor& vendor, const std::string& device) {
  const std::string entry = '\t' + device + "  ";
  for (const char* path : {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"}) {
    std::ifstream file(path);
    bool under_vendor = false;
    for (std::string line; std::getline(file, line);) {
      if (!line.starts_with('\t') && !line.starts_with('#')) {
        under_vendor = line.starts_with(vendor.id);
      } else if (under_vendor && line.starts_with(entry)) {
        return fmt::format("{} {}", vendor.name, line.substr(entry.size()));
      }
    }
  }
  return fmt::format("{} GPU {}:{}", vendor.name, vendor.id, device);
}

std::string WhyUnusable(const Vendor& vendor, const std::string& driver) {
  if (vendor.compute_driver.empty()) return fmt::format("{}'s GPUs are not traced", vendor.name);
  if (driver.empty()) return fmt::format("it has no driver, and needs {}", vendor.compute_driver);
  if (driver != vendor.compute_driver) {
    return fmt::format("its driver is {}, and it needs {}", driver, vendor.compute_driver);
  }
  return "its driver's libraries are missing or do not work, or this job was not given it";
}

void AddUnusableGpus(Machine& machine) {
  std::error_code ignored;
  const std::filesystem::directory_iterator bus("/sys/bus/pci/devices", ignored);
  for (const Path& device : std::set<Path>(begin(bus), end(bus))) {
    const std::string address = device.filename();
    const std::string pci_class = After("0x", device / "class");
    const std::string maker = After("0x", device / "vendor");
    const auto* vendor = std::find_if(kVendors.begin(), kVendors.end(),
                                      [&maker](const Vendor& known) { return known.id == maker; });
    // AMD's Instinct cards have PCI class 12, accelerator. Other GPUs have 03, display controller.
    const bool is_gpu =
        pci_class.starts_with("03") || (pci_class.starts_with("12") && maker == "1002");
    if (!is_gpu || vendor == kVendors.end() ||
        std::any_of(machine.gpus.begin(), machine.gpus.end(),
                    [&address](const Gpu& gpu) { return gpu.pci_address == address; })) {
      continue;
    }
    const std::string driver = std::filesystem::read_symlink(device / "driver", ignored).filename();
    machine.unusable_gpus.push_back({ModelName(*vendor, After("0x", device / "device")), address,
                                     driver, WhyUnusable(*vendor, driver)});
  }
}

}  // namespace

Machine SurveyMachine() {
  Machine machine;
  machine.os = After("PRETTY_NAME=", "/etc/os-release");
  std::erase(machine.os, '"');
  if (machine.os.empty()) machine.os = "Linux";
  machine.kernel = KernelName();
  if (machine.kernel.find("WSL2") != std::string::npos) machine.os += " on WSL 2";
  machine.libc = fmt::format("glibc {}", gnu_get_libc_version());
  const SystemMemory memory = ReadSystemMemory().value_or(SystemMemory{});
  machine.memory_bytes = memory.total_bytes;
  machine.available_bytes = memory.available_bytes;
  AddVendorGpus(machine);
  AddUnusableGpus(machine);
  return machine;
}

}  // namespace vramtrace
