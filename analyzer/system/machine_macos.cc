#include <mach/mach.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "system/capture.h"
#include "system/machine.h"

namespace vramtrace {
namespace {

template <typename Value>
Value Control(const char* name) {
  Value value{};
  size_t size = sizeof(value);
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : Value{};
}

std::string TextControl(const char* name) { return Control<std::array<char, 256>>(name).data(); }

uint64_t AvailableBytes() {
  vm_statistics64 pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  host_statistics64(mach_host_self(), HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages),
                    &count);
  return (uint64_t{pages.free_count} + pages.inactive_count) * static_cast<uint64_t>(getpagesize());
}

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
  gpu.facts.name = TextControl("machdep.cpu.brand_string");
  gpu.facts.multiprocessors = static_cast<uint32_t>(figure("gpu-core-count").value_or(0));
  gpu.facts.total_bytes = machine.memory_bytes;
  gpu.used_bytes = figure("In use system memory");
  gpu.utilization_percent = figure("Device Utilization %");
  return gpu;
}

}  // namespace

Machine SurveyMachine() {
  Machine machine;
  machine.os = "macOS " + TextControl("kern.osproductversion");
  machine.kernel = KernelName();
  machine.memory_bytes = Control<uint64_t>("hw.memsize");
  machine.available_bytes = AvailableBytes();
  if (Control<int>("hw.optional.arm64") != 0) {
    machine.gpus.push_back(AppleGpu(machine));
  } else {
    machine.notes.emplace_back("the GPUs of a Mac with an Intel processor are not listed");
  }
  return machine;
}

}  // namespace vramtrace
