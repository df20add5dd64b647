// Who holds memory on each GPU of a job, and is any of it where it should not be?
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis.h"

namespace vramtrace {

// One process on one GPU.
struct GpuUse {
  bool is_misplaced() const { return is_foreign || is_idle; }
  uint64_t most_bytes() const {
    return std::max(reserved_bytes, context != nullptr ? context->most_bytes : 0);
  }

  const ProcessAnalysis* process;
  Device device;                     // As the process knows it.
  const Account* account = nullptr;  // Null if it has only a context there.
  const Context* context = nullptr;  // Null if that was not seen, as on AMD's and Apple's GPUs.
  uint64_t peak_bytes = 0;
  uint64_t reserved_bytes = 0;
  bool is_foreign = false;  // The GPU is another rank's.
  bool is_idle = false;     // It has only a context there, and works on another GPU.
  SiteId site = 0;          // That holds the most there, or else that made the context.
};

struct GpuUsers {
  std::string host;
  std::string id;  // Or the device's name, if it has none.
  std::vector<GpuUse> uses;
};

// By host, and then by their first user's name for them.
std::vector<GpuUsers> FindGpus(const Analysis& analysis);

}  // namespace vramtrace
