#pragma once

#include <vector>

#include "base/file.h"

namespace vramtrace {

struct Run {
  Path folder;
  std::vector<Path> traces;  // Empty if no process allocated.
};

// $VRAMTRACE_OUT, or the default.
Path FolderOfRuns();

// `path` is a run's folder, one trace, or a folder of runs, meaning the newest.
Run FindRun(const Path& path);

// The runs in a folder of runs, oldest first.
std::vector<Path> ListRuns(const Path& folder);

// The folder's entries whose names end so, in order. None if it cannot be listed.
std::vector<Path> ListBySuffix(const Path& folder, std::string_view suffix);

}  // namespace vramtrace
