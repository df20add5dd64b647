// Surveys this machine's system, memory and GPUs, for `vramtrace info`. It creates no GPU context.
#pragma once

#include <sys/utsname.h>

#include <string>
#include <vector>

#include "system/gpu.h"

namespace vramtrace {

// A GPU that is on the PCI bus, and that no vendor's library lists.
struct UnusableGpu {
  std::string name;
  std::string pci_address;
  std::string kernel_driver;  // Empty if no driver is bound to it.
  std::string reason;
};

// A field that is unknown is empty, or 0.
struct Machine {
  std::string os;
  std::string kernel;
  std::string libc;
  uint64_t memory_bytes = 0;
  uint64_t available_bytes = 0;
  std::string api_version;  // Of CUDA or HIP, for the first GPU.
  std::vector<Gpu> gpus;    // Those that programs can use come first.
  std::vector<UnusableGpu> unusable_gpus;
  std::vector<std::string> notes;
};

Machine SurveyMachine();

// "Linux 6.8.0 x86_64"
inline std::string KernelName() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {}", system.sysname, system.release, system.machine);
}

}  // namespace vramtrace
