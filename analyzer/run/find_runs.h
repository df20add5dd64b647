// Finds runs on disk. A run is a folder with a trace for each process of a command or a job. It is
// recognized by what it holds, so the user may rename it.
#pragma once

#include <vector>

#include "base/file.h"

namespace vramtrace {

struct Run {
  // The path by which the user would name this run in a command.
  const Path& name() const { return is_one_trace ? traces.front() : folder; }

  Path folder;
  std::vector<Path> traces;   // Empty if no process allocated.
  bool is_one_trace = false;  // The user named one trace, and not its folder.
};

// The folder that new runs go in: $VRAMTRACE_OUT, or the default.
Path FolderOfRuns();

// `path` is a run's folder, one trace, or a folder of runs, which stands for its newest run. Throws
// an Error if there is no such run.
Run FindRun(const Path& path);

// The runs in a folder of runs, oldest first. None if the folder is itself a run.
std::vector<Path> ListRuns(const Path& folder);

// The exit statuses that the run's commands have left in its folder. A job may have many commands.
std::vector<int> ExitStatuses(const Path& run);

// The folder's entries whose names end with `suffix`, sorted. None if it cannot be listed.
std::vector<Path> ListBySuffix(const Path& folder, std::string_view suffix);

}  // namespace vramtrace
