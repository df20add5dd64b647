// Replays a process again, for the questions that need single events.
#pragma once

#include <functional>

#include "analysis/analysis.h"

namespace vramtrace {

// A new replay of the process, up to the same mark. It begins at the last checkpoint before
// `before_us`, or else as early as the trace does. Ids of sites, stacks and shapes are those of
// `process.replay`.
class SecondPass {
 public:
  using OnChange = std::function<void(const Change&)>;
  using OnMark = std::function<void(const Mark&)>;

  SecondPass(const Analysis& analysis, const ProcessAnalysis& process, uint64_t before_us = 0);

  const std::optional<Checkpoint>& start() const { return start_; }
  const FirstPassObserver& at_start() const { return *own_.first_pass; }
  const Replay& replay() const { return *own_.replay; }

  // Gives the changes and marks that the first pass saw, and none that a running process has added
  // since. Throws if the trace is damaged where the first pass did not have to read.
  void Run(const OnChange& on_change, const OnMark& on_mark = {});
  bool is_at_last_change() const { return changes_left_ == 0; }
  void Stop() { changes_left_ = marks_left_ = 0; }

  // For one who need not keep in step with the first pass. Returns false once all is read.
  bool ReadSome(LedgerObserver& observer, const ProcessReader::OnBytesRead& on_bytes_read = {});

 private:
  class Relay;

  const Analysis& analysis_;
  const ProcessAnalysis& process_;
  ProcessAnalysis own_;
  Symbolizer symbolizer_;
  ProcessReader reader_;
  std::optional<Checkpoint> start_;
  uint64_t changes_left_ = 0;
  uint64_t marks_left_ = 0;
};

// Gives each of a replay's live blocks, oldest first, with the reason kEarlier.
void TellOfEarlierBlocks(const Replay& replay, const SecondPass::OnChange& on_change);

// A second pass over all the events that the trace has. In a thinned one it begins with the blocks
// that were live by then.
void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 const SecondPass::OnChange& on_change, const SecondPass::OnMark& on_mark = {});

}  // namespace vramtrace
