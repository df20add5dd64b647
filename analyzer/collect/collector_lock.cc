#include "collect/collector_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <utility>

namespace vramtrace {

std::optional<CollectorLock> CollectorLock::TryAcquire(const Path& run, const RingFolder& folder) {
  std::optional<File> lock = File::OpenIfThere(folder.path, O_RDONLY | O_DIRECTORY);
  // The previous collector may have removed the folder before it let go of the lock.
  if (!lock || !lock->TryLock(LOCK_EX) || !IsFileAt(lock->descriptor(), folder.path)) {
    return std::nullopt;
  }
  return CollectorLock{run, folder.link, std::move(*lock)};
}

}  // namespace vramtrace
