// Finds runs, by what they hold and whatever they are named.
#pragma once

#include <vector>

#include "base/file.h"

namespace vramtrace {

struct Run {
  // What the user would name it by.
  const Path& name() const { return is_one_trace ? traces.front() : folder; }

  Path folder;
  std::vector<Path> traces;  // Empty if no process allocated.
  bool is_one_trace = false;
};

// $VRAMTRACE_OUT, or the default.
Path FolderOfRuns();

// `path` is a run's folder, one trace, or a folder of runs, meaning the newest.
Run FindRun(const Path& path);

// The runs in a folder of runs, oldest first. None if the folder is itself a run.
std::vector<Path> ListRuns(const Path& folder);

// Each status that a command of the run has ended with. A job may have many commands.
std::vector<int> ExitStatuses(const Path& run);

// The folder's entries whose names end so, in order. None if it cannot be listed.
std::vector<Path> ListBySuffix(const Path& folder, std::string_view suffix);

}  // namespace vramtrace
