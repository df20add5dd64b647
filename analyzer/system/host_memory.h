// Reads how much host memory a process uses, and how much the machine has.
#pragma once

#include <optional>

#include "base/file.h"
#include "trace/records.h"

namespace vramtrace {

// Whether the process with this id has `file` mapped. A traced process reports its id in its own
// PID namespace, and in the caller's namespace that id may belong to another process.
bool IsProcessThatMaps(int32_t pid, const Path& file);

// The sample's time is left at 0. Empty if the process has gone.
std::optional<HostSample> ReadHostMemory(int32_t pid);

struct SystemMemory {
  uint64_t total_bytes = 0;
  uint64_t available_bytes = 0;  // What can be had without swapping, including caches.
};

std::optional<SystemMemory> ReadSystemMemory();

}  // namespace vramtrace
