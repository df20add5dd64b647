#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "base/os.h"

namespace vramtrace::os {

timespec WrittenAt(const struct stat& status) { return status.st_mtim; }
timespec ChangedAt(const struct stat& status) { return status.st_ctim; }

void CloseFrom(int first_descriptor) { closefrom(first_descriptor); }

// Pages are 64 KiB on many aarch64 servers.
void FreeBlocks(void* start, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes, MADV_REMOVE);
}

}  // namespace vramtrace::os
