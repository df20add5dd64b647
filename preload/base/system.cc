#include "base/system.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <optional>
#include <utility>

#include "host/printable.h"

namespace vramtrace::shim {

void* MapZeroed(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
#ifdef __linux__
  // Our tables are sparse, so huge pages would waste memory.
  madvise(pages, bytes, MADV_NOHUGEPAGE);
#endif
  return pages;
}

bool DropPages([[maybe_unused]] void* pages, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  return madvise(pages, bytes, MADV_DONTNEED) == 0;
#else
  return false;  // On macOS, MADV_DONTNEED succeeds but does not zero the pages.
#endif
}

namespace {

// Whether a write to the file would pass RLIMIT_FSIZE, and so kill the program with SIGXFSZ.
bool IsPastSizeLimit(int file) {
  rlimit limit{};
  struct stat status{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && fstat(file, &status) == 0 &&
         S_ISREG(status.st_mode) &&
         static_cast<rlim_t>(std::max(status.st_size, lseek(file, 0, SEEK_CUR))) >= limit.rlim_cur;
}

using FileId = std::pair<dev_t, ino_t>;

FileId IdOfStandardError() {
  struct stat status{};
  return fstat(STDERR_FILENO, &status) == 0 ? FileId(status.st_dev, status.st_ino) : FileId();
}

constinit std::optional<FileId> g_first_standard_error;

[[gnu::constructor]] void NoteStandardError() {
  const KeepErrno keep_errno;
  g_first_standard_error = IdOfStandardError();
}

[[gnu::format(printf, 1, 0)]] void WriteWarning(const char* format, va_list arguments) {
  // The warning is dropped unless it can be written at once: a full pipe would stall the program,
  // and a broken one would kill it. POLLNVAL is accepted because macOS cannot poll a terminal or
  // other device.
  pollfd target{.fd = STDERR_FILENO, .events = POLLOUT, .revents = 0};
  if (poll(&target, 1, 0) != 1 || (target.revents != POLLOUT && target.revents != POLLNVAL)) return;
  if (IsPastSizeLimit(STDERR_FILENO)) return;

  std::array<char, 1024> line = {"vramtrace: "};
  size_t length = std::strlen(line.data());
  std::vsnprintf(&line[length], line.size() - length, format, arguments);
  length = protocol::MakePrintable({line.data(), std::strlen(line.data())});
  line[length++] = '\n';
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), length);
}

}  // namespace

void Warn(const char* format, ...) {
  if (g_first_standard_error && g_first_standard_error != IdOfStandardError()) return;
  va_list arguments;
  va_start(arguments, format);
  WriteWarning(format, arguments);
  va_end(arguments);
}

void WarnBeforeExec(const char* format, ...) {
  if (fcntl(STDERR_FILENO, F_GETFD) != 0) return;
  va_list arguments;
  va_start(arguments, format);
  WriteWarning(format, arguments);
  va_end(arguments);
}

}  // namespace vramtrace::shim
