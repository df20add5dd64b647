#include "base/system.h"

#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace vramtrace::shim {

void* MapZeroed(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_NOHUGEPAGE);  // Our tables are sparse.
  return pages;
}

void Warn(const char* format, ...) {
  // A full pipe would stall the program, and a broken one would kill it.
  pollfd target{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  if (poll(&target, 1, 0) != 1 || target.revents != POLLOUT) return;

  std::array<char, 1024> line = {"vramtrace: "};
  size_t length = std::strlen(line.data());
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(&line[length], line.size() - length, format, arguments);
  va_end(arguments);
  length = std::strlen(line.data());
  line[length++] = '\n';
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), length);
}

}  // namespace vramtrace::shim
