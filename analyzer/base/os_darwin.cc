#include <unistd.h>

#include "base/os.h"

namespace vramtrace::os {

timespec WrittenAt(const struct stat& status) { return status.st_mtimespec; }
timespec ChangedAt(const struct stat& status) { return status.st_ctimespec; }

void CloseFrom(int first_descriptor) {
  for (int descriptor = first_descriptor, end = getdtablesize(); descriptor < end; ++descriptor) {
    close(descriptor);
  }
}

// On macOS, the blocks are freed only when the removed file's last mapping goes.
void FreeBlocks(void* /*start*/, size_t /*bytes*/) {}

}  // namespace vramtrace::os
