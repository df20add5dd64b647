#include <sys/sysctl.h>

#include <array>
#include <cstdlib>

#include "system/capture.h"
#include "system/host_memory.h"
#include "system/machine.h"

namespace vramtrace {
namespace {

template <typename Value>
Value Sysctl(const char* name) {
  Value value{};
  size_t size = sizeof(value);
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : Value{};
}

std::string SysctlText(const char* name) { return Sysctl<std::array<char, 256>>(name).data(); }

// Apple's one GPU is part of the processor, and shares the host's memory.
Gpu AppleGpu(const Machine& machine) {
  const std::string registry =
      Capture({"/usr/sbin/ioreg", "-r", "-d", "1", "-w", "0", "-c", "IOAccelerator"}).output;
  const auto figure = [&registry](std::string_view key) -> std::optional<uint64_t> {
    const size_t equals = registry.find('=', registry.find(fmt::format("\"{}\"", key)));
    if (equals == std::string::npos) return std::nullopt;
    return std::strtoull(&registry[equals + 1], nullptr, 10);
  };
  Gpu gpu;
  gpu.facts.kind = DeviceKind::kMetal;
  gpu.facts.name = SysctlText("machdep.cpu.brand_string");
  gpu.facts.multiprocessors = static_cast<uint32_t>(figure("gpu-core-count").value_or(0));
  gpu.facts.total_bytes = machine.memory_bytes;
  gpu.used_bytes = figure("In use system memory");
  gpu.utilization_percent = figure("Device Utilization %");
  return gpu;
}

}  // namespace

Machine SurveyMachine() {
  Machine machine;
  machine.os = "macOS " + SysctlText("kern.osproductversion");
  machine.kernel = KernelName();
  const SystemMemory memory = ReadSystemMemory().value_or(SystemMemory{});
  machine.memory_bytes = memory.total_bytes;
  machine.available_bytes = memory.available_bytes;
  if (Sysctl<int>("hw.optional.arm64") != 0) {
    machine.gpus.push_back(AppleGpu(machine));
  } else {
    machine.notes.emplace_back("the GPUs of a Mac with an Intel processor are not listed");
  }
  return machine;
}

}  // namespace vramtrace
