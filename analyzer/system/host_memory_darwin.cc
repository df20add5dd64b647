#include <libproc.h>
#include <mach/mach.h>
#include <unistd.h>

#include "system/host_memory.h"

namespace vramtrace {

// macOS has no PID namespaces, so an id means the same process everywhere.
bool IsProcessThatMaps(int32_t /*pid*/, const Path& /*file*/) { return true; }

std::optional<HostSample> ReadHostMemory(int32_t pid) {
  proc_taskinfo task{};
  if (proc_pidinfo(pid, PROC_PIDTASKINFO, 0, &task, sizeof(task)) !=
      static_cast<int>(sizeof(task))) {
    return std::nullopt;
  }
  return HostSample{0, task.pti_resident_size, task.pti_virtual_size};
}

std::optional<SystemMemory> ReadSystemMemory() {
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  static const mach_port_t host = mach_host_self();
  if (host_statistics64(host, HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages), &count) !=
      KERN_SUCCESS) {
    return std::nullopt;
  }
  const auto page_bytes = static_cast<uint64_t>(getpagesize());
  return SystemMemory{static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes,
                      (uint64_t{pages.free_count} + pages.inactive_count) * page_bytes};
}

}  // namespace vramtrace
