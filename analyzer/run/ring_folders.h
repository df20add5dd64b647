// Finds and creates a run's ring folders, where each host keeps the events that are not yet in a
// trace. common/host/ring_folder.h lists the places where they can be.
#pragma once

#include <optional>
#include <vector>

#include "base/file.h"

namespace vramtrace {

struct RingFolder {
  bool operator==(const RingFolder&) const = default;

  Path path;
  Path link;  // The folder's entry in the run: a symbolic link, or `path` itself if that is in it.
};

// Creates the folder that this host's processes try first. Empty if there is no room anywhere.
// Throws if the folder that the user chose is mistyped.
std::optional<RingFolder> CreateRingFolder(const Path& run);

// Only folders that exist, and that belong to the run's owner.
std::vector<RingFolder> RingFoldersOfThisHost(const Path& run);

// Adds the folders of other hosts. Their `path` may not exist on this one.
std::vector<RingFolder> AllRingFolders(const Path& run);

}  // namespace vramtrace
