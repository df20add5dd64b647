#include <mach/mach.h>
#include <pthread.h>

#include "base/readable.h"

namespace vramtrace::shim {

bool IsReadable(uintptr_t address) {
  const auto top = reinterpret_cast<uintptr_t>(pthread_get_stackaddr_np(pthread_self()));
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (top - here < pthread_get_stacksize_np(pthread_self()) && address >= here && address < top) {
    return true;
  }
  char byte = 0;
  vm_size_t size = 0;
  return vm_read_overwrite(mach_task_self(), address, 1, reinterpret_cast<vm_address_t>(&byte),
                           &size) == KERN_SUCCESS;
}

}  // namespace vramtrace::shim
