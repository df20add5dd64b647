#include <libproc.h>

#include "system/host_memory.h"

namespace vramtrace {

// There is only one space of process ids.
bool IsProcessThatMaps(int32_t /*pid*/, const Path& /*file*/) { return true; }

std::optional<HostSample> ReadHostMemory(int32_t pid) {
  proc_taskinfo task{};
  if (proc_pidinfo(pid, PROC_PIDTASKINFO, 0, &task, sizeof(task)) !=
      static_cast<int>(sizeof(task))) {
    return std::nullopt;
  }
  return HostSample{0, task.pti_resident_size, task.pti_virtual_size};
}

}  // namespace vramtrace
