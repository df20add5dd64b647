// A run, replayed to its end: what the views read.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/replay.h"
#include "run/find_runs.h"
#include "run/read_process.h"
#include "views/run_failure.h"
#include "views/watch.h"

namespace vramtrace {

struct Selection {
  std::optional<Device> device;
  std::optional<int32_t> rank;
  std::optional<int32_t> pid;
  Layer layer = Layer::kInUse;
  UserCode user_code;
  std::optional<MarkName> until = {};  // Views then take that mark for the end.
};

struct ProcessAnalysis {
  // Its replay is ready for the first record.
  static ProcessAnalysis Unread(const Path& trace, const Selection& selection);

  const ProcessInfo& info() const { return replay->process(); }
  bool used_gpu() const;

  Path trace;
  std::unique_ptr<Replay> replay;
  std::unique_ptr<Watch> watch;
  Outcome outcome;
  std::vector<std::pair<Device, const Account*>> accounts;  // Of the selected devices.

  bool is_helper = false;  // See HelperFinder.
  std::string failure;     // Why its files could not be read to the end, if one is not ours at all.
};

struct Analysis {
  Path folder;
  Selection selection;
  std::vector<ProcessAnalysis> processes;  // By rank, then by start.
  bool complete = true;
  uint64_t lost_events = 0;
  Path name = {};                          // The folder, or the one trace.
  std::optional<RunFailure> failure = {};  // Of all that was read, whatever is selected.
};

class HeadStart;

// Reads the traces in parallel. Throws if the selection matches nothing in a run that has
// something.
Analysis Analyze(const Run& run, const Selection& selection, HeadStart* head_start = nullptr);

// Stops quietly at a failure that the analysis met too, since a note tells of that.
void ReadAgain(const ProcessAnalysis& process, Symbolizer& symbolizer, Replay& replay,
               const std::function<void(uint64_t)>& on_bytes_read = {});

// "pid 41", with the rank if there is one.
std::string ProcessLabel(const ProcessAnalysis& process);

// "ranks 0-2, 7" or, where that would be long or unclear, "200 processes".
std::string GroupLabel(const std::vector<const ProcessAnalysis*>& processes);

}  // namespace vramtrace
