#pragma once

#include <optional>

#include "base/file.h"
#include "trace/records.h"

namespace vramtrace {

// Whether `pid` means, here, the process that has this file mapped. That process may have given us
// its id in another namespace.
bool IsProcessThatMaps(int32_t pid, const Path& file);

// Without a time. Empty if the process has gone.
std::optional<HostSample> ReadHostMemory(int32_t pid);

struct SystemMemory {
  uint64_t total_bytes = 0;
  uint64_t available_bytes = 0;  // Without swapping, so with the caches that can be dropped.
};

std::optional<SystemMemory> ReadSystemMemory();

}  // namespace vramtrace
