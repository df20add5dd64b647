// Elects the one collector of a ring folder: it is whoever holds an exclusive flock on the folder.
// The kernel frees the lock when its holder dies, and another collector can then take over.
#pragma once

#include <optional>

#include "base/file.h"
#include "run/ring_folders.h"

namespace vramtrace {

struct CollectorLock {
  // Does not wait. Empty if the folder has a collector already, or has been removed.
  static std::optional<CollectorLock> TryAcquire(const Path& run, const RingFolder& folder);

  Path run;
  Path link;    // The ring folder's entry in the run.
  File folder;  // Holds the lock, as does each copy of its descriptor.
};

}  // namespace vramtrace
