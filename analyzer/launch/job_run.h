// The run that a launcher records into: its own, or one that it shares with the other ranks of a
// job.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace vramtrace {

class JobRun {
 public:
  // Where the folder for runs is full or read-only, it warns and turns to a spare one. Throws if
  // that folder is mistyped.
  explicit JobRun(const std::vector<std::string>& command);

  // Empty if nothing can be written anywhere.
  const Path& path() const { return path_; }

  bool HasOtherLaunchers() const;

  // For a command that never started.
  void Discard() const;

  // Says that this launcher's command is over. Returns whether all those of the job are.
  bool Leave() const;

  // Of a job's launchers, only the last to leave and the first to fail print the summary.
  bool ShouldSummarize(bool failed) const;

 private:
  Path path_;
  Path seat_;  // Empty unless the run is shared.
};

}  // namespace vramtrace
