// Creates or joins the run that a launcher records into. The launchers of one distributed job share
// a run. Each claims its rank there, and through those claims they agree on who prints the summary.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace vramtrace {

class JobRun {
 public:
  // If the folder for runs is full or read-only, this warns and uses a temporary one instead.
  // Throws if that folder is mistyped.
  explicit JobRun(const std::vector<std::string>& command);

  // Empty if nothing can be written anywhere.
  const Path& path() const { return path_; }

  // Call this if the command could not be started. It removes the run, unless that is shared.
  void Discard() const;

  // Records that this launcher's command has ended. Returns whether all the job's commands have.
  bool MarkFinished() const;

  // Of a job's launchers, only the last to finish and the first to fail print the summary.
  bool ShouldSummarize(bool failed) const;

 private:
  Path path_;
  Path rank_claim_;  // Empty unless the run is shared.
};

}  // namespace vramtrace
