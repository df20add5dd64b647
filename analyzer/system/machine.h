// What this machine has, for `vramtrace info`. No GPU context is created.
#pragma once

#include <sys/utsname.h>

#include <string>
#include <vector>

#include "system/gpu.h"

namespace vramtrace {

struct UnusableGpu {
  std::string name;
  std::string pci_address;
  std::string kernel_driver;  // Empty if none has it.
  std::string reason;
};

// What is not known is empty, or 0.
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
