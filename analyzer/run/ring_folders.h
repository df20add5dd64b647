// The ring folders of a run, and the lock that elects the collector of each.
#pragma once

#include <optional>
#include <vector>

#include "base/file.h"

namespace vramtrace {

struct RingFolder {
  bool operator==(const RingFolder&) const = default;

  Path path;
  Path link;  // In the run. Equal to `path` if that is.
};

// Creates the folder that this host's processes try first. Empty if there is no room anywhere.
// Throws if the folder that the user chose is mistyped.
std::optional<RingFolder> CreateRingFolder(const Path& run);

std::vector<RingFolder> RingFoldersOfThisHost(const Path& run);

// With those of other hosts, whose `path` may not be here.
std::vector<RingFolder> AllRingFolders(const Path& run);

struct CollectorSeat {
  // Empty if the folder has a collector, or is gone.
  static std::optional<CollectorSeat> TryToTake(const Path& run, const RingFolder& folder);

  Path run;
  Path link;
  File folder;
};

}  // namespace vramtrace
