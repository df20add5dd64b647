#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/readable.h"

namespace vramtrace::shim {

bool IsReadable(uintptr_t address) {
  // The kernel reads the signal set before it rejects the invalid request. Null means "no set".
  const uintptr_t word = address & ~uintptr_t{7};
  return word != 0 && syscall(SYS_rt_sigprocmask, -1, word, nullptr, 8) != 0 && errno == EINVAL;
}

}  // namespace vramtrace::shim
