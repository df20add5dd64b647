#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "loader/real_function.h"
#include "recorder/os.h"
#include "recorder/recorder.h"

namespace vramtrace::shim::os {

bool Preallocate(int file, size_t bytes) {
  // The file may be on btrfs after all, under a container's overlay or by the user's choice. This
  // flag turns off copy-on-write, so the reserved blocks are the ones that get written.
  if (int flags = 0; ioctl(file, FS_IOC_GETFLAGS, &flags) == 0) {
    flags |= FS_NOCOW_FL;
    ioctl(file, FS_IOC_SETFLAGS, &flags);
  }
  do {
    errno = posix_fallocate(file, 0, static_cast<off_t>(bytes));
  } while (errno == EINTR);
  return errno == 0;
}

// On Linux a mapping keeps the file open, and so keeps its lock.
bool KeepLock(int /*file*/) { return true; }

void KeepFromChildren(void* mapping, size_t bytes) { madvise(mapping, bytes, MADV_DONTFORK); }

void WipeInChildren(void* pages, size_t bytes) { madvise(pages, bytes, MADV_WIPEONFORK); }

size_t ReadArguments(std::span<char> text) {
  const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  return length > 0 ? static_cast<size_t>(length) : 0;
}

uint64_t TimeBeforeShimUs() {
  constexpr int kFieldsFromNameToStart = 20;
  const int file = IsLate() ? open("/proc/self/stat", O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return 0;
  std::array<char, 1024> text{};
  const char* field =
      read(file, text.data(), text.size() - 1) > 0 ? std::strrchr(text.data(), ')') : nullptr;
  close(file);
  for (int i = 0; i < kFieldsFromNameToStart && field != nullptr; ++i)
    field = std::strchr(field + 1, ' ');
  const uint64_t ticks = field != nullptr ? std::strtoull(field, nullptr, 10) : 0;
  if (ticks == 0) return 0;
  // It is rounded up, so that a script which was written just before it ran is not suspect.
  const uint64_t start_us = (ticks + 1) * 1'000'000 / static_cast<uint64_t>(sysconf(_SC_CLK_TCK));
  return std::max(Microseconds(CLOCK_BOOTTIME), start_us) - start_us;
}

uint32_t ThreadId() { return static_cast<uint32_t>(syscall(SYS_gettid)); }

// This uses on_exit because atexit would tie the handler to the shim, and run it early, with the
// shim's destructors.
void MarkExitLast() {
  const auto mark = [](int status, void* /*argument*/) {
    NoteExitStatus(status);
    MarkExit();
  };
  on_exit(mark, nullptr);
}

void ReportLoadedToLauncher() {}

}  // namespace vramtrace::shim::os
