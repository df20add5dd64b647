#include <fstream>
#include <map>

#include "base/file.h"
#include "system/gpu.h"

namespace vramtrace {

void AddAmdTopology(Gpu& gpu) {
  std::error_code no_driver;
  for (const auto& node :
       std::filesystem::directory_iterator("/sys/class/kfd/kfd/topology/nodes", no_driver)) {
    std::map<std::string, uint64_t> properties;
    std::ifstream file(node.path() / "properties");
    for (std::string name; file >> name;) file >> properties[name];
    const uint64_t target = properties["gfx_target_version"];
    if (target == 0 || properties["simd_per_cu"] == 0 ||
        PciAddress(properties["domain"], properties["location_id"]) != gpu.pci_address) {
      continue;
    }
    gpu.facts.capability =
        fmt::format("gfx{}{:x}{:x}", target / 10000, target / 100 % 100, target % 100);
    gpu.facts.multiprocessors =
        static_cast<uint32_t>(properties["simd_count"] / properties["simd_per_cu"]);
  }
}

}  // namespace vramtrace
