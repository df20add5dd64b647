#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "system/host_memory.h"

namespace vramtrace {

bool IsProcessThatMaps(int32_t pid, const Path& file) {
  const std::string ending = '/' + file.filename().native();
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(ending)) return true;
  }
  return false;
}

std::optional<HostSample> ReadHostMemory(int32_t pid) {
  uint64_t size = 0;
  uint64_t resident = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> size >> resident;
  if (resident == 0) return std::nullopt;
  const auto page_bytes = static_cast<uint64_t>(getpagesize());
  return HostSample{0, resident * page_bytes, size * page_bytes};
}

std::optional<SystemMemory> ReadSystemMemory() {
  SystemMemory memory;
  std::ifstream fields("/proc/meminfo");
  uint64_t kibibytes = 0;
  for (std::string name, unit; fields >> name >> kibibytes >> unit;) {
    if (name == "MemTotal:") memory.total_bytes = kibibytes << 10;
    if (name != "MemAvailable:") continue;
    memory.available_bytes = kibibytes << 10;
    return memory;
  }
  return std::nullopt;
}

}  // namespace vramtrace
