#include <algorithm>
#include <fstream>
#include <map>

#include "base/file.h"
#include "system/gpu.h"

namespace vramtrace {
namespace {

using Properties = std::map<std::string, uint64_t>;

Properties ReadProperties(const Path& folder) {
  Properties properties;
  std::ifstream file(folder / "properties");
  for (std::string name; file >> name;) file >> properties[name];
  return properties;
}

std::optional<Path> FindNode(const std::string& pci_address) {
  std::error_code no_driver;
  for (const auto& node :
       std::filesystem::directory_iterator("/sys/class/kfd/kfd/topology/nodes", no_driver)) {
    Properties properties = ReadProperties(node.path());
    if (properties["gfx_target_version"] != 0 && properties["simd_per_cu"] != 0 &&
        PciAddress(properties["domain"], properties["location_id"]) == pci_address) {
      return node.path();
    }
  }
  return std::nullopt;
}

}  // namespace

void AddAmdTopology(Gpu& gpu) {
  const std::optional<Path> node = FindNode(gpu.pci_address);
  if (!node) return;
  Properties properties = ReadProperties(*node);
  const uint64_t target = properties["gfx_target_version"];
  gpu.facts.capability =
      fmt::format("gfx{}{:x}{:x}", target / 10000, target / 100 % 100, target % 100);
  gpu.facts.multiprocessors = static_cast<uint32_t>(
      properties["simd_count"] / std::max<uint64_t>(properties["simd_per_cu"], 1));
}

// The kernel puts an APU's blocks in the larger of VRAM and GTT, and offers HIP that one's size.
// The size of VRAM is read from the kernel too, since some releases of the libraries give either.
std::optional<uint64_t> ApuCapacity(const std::string& pci_address) {
  const std::optional<Path> node = FindNode(pci_address);
  std::ifstream video(Path("/sys/bus/pci/devices") / pci_address / "mem_info_vram_total");
  uint64_t video_bytes = 0;
  if (!node || !(video >> video_bytes)) return std::nullopt;
  uint64_t offered = 0;
  std::error_code no_banks;
  for (const auto& bank : std::filesystem::directory_iterator(*node / "mem_banks", no_banks)) {
    offered += ReadProperties(bank.path())["size_in_bytes"];
  }
  return offered > video_bytes ? std::optional(offered) : std::nullopt;
}

}  // namespace vramtrace
