#include <absl/strings/numbers.h>
#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "base/os.h"

namespace vramtrace::os {

timespec WrittenAt(const struct stat& status) { return status.st_mtim; }
timespec ChangedAt(const struct stat& status) { return status.st_ctim; }

// closefrom would need glibc 2.34, which is newer than the packages may require.
void CloseFrom(int first_descriptor) {
  DIR* folder = opendir("/proc/self/fd");
  if (folder == nullptr) return;
  while (const dirent* entry = readdir(folder)) {
    int descriptor = 0;
    if (absl::SimpleAtoi(entry->d_name, &descriptor) && descriptor >= first_descriptor &&
        descriptor != dirfd(folder)) {
      close(descriptor);
    }
  }
  closedir(folder);
}

// madvise needs an aligned start, and `start` is not aligned where pages are 64 KiB, as on many
// aarch64 servers.
void FreeBlocks(void* start, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes, MADV_REMOVE);
}

}  // namespace vramtrace::os
