// A run after its first pass: each selected process, replayed to its end. Every other answer in
// this folder starts from it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "analysis/first_pass.h"
#include "analysis/run_failure.h"
#include "base/error.h"
#include "replay/replay.h"
#include "run/find_runs.h"
#include "run/read_process.h"

namespace vramtrace {

// The part of a run that the user asks about.
struct Selection {
  bool Includes(Device other) const { return device.value_or(other) == other; }
  bool Includes(const ProcessInfo& process) const {
    return pid.value_or(process.pid) == process.pid && rank.value_or(process.rank) == process.rank;
  }

  std::optional<Device> device = {};
  std::optional<int32_t> rank = {};
  std::optional<int32_t> pid = {};
  Layer layer = Layer::kInUse;
  UserCode user_code{};
  std::optional<MarkName> until = {};  // A mark that stands for the run's end.
  bool needs_labels = false;  // A second pass then gives each block its last labels from its start.
};

struct ProcessAnalysis {
  // One whose replay is ready for the first record.
  static ProcessAnalysis Unread(const Path& trace, const Selection& selection);

  const ProcessInfo& info() const { return replay->process(); }
  void SelectAccounts(const Selection& selection);
  bool used_gpu() const;
  // Whether it went on with its work after that device's last out-of-memory.
  bool HasRecovered(const Account& account) const;
  bool HasFailedOn(const Account& account) const {
    return account.last_out_of_memory && !HasRecovered(account);
  }
  bool has_failed() const;                    // On any selected device.
  std::vector<RegionTotals> Regions() const;  // Of the selected devices.

  Path trace;
  std::unique_ptr<Replay> replay;
  std::unique_ptr<FirstPassObserver> first_pass;
  Outcome outcome;
  std::vector<std::pair<Device, const Account*>> accounts;  // Of the selected devices.
  bool is_helper = false;                                   // See HelperFinder.
  bool is_asking = false;  // The answer is for the process itself, which knows that it runs.
  std::string failure;     // The reader's error, if it could not reach the end of the trace.
  std::optional<Checkpoint> first_kept;  // If the trace was thinned: where its events begin.
  // An answer needed single events, and so has only those from there on.
  mutable bool is_answered_in_part = false;
};

// The moment that was asked for lies before `first_kept`.
class MomentGone : public Error {
 public:
  MomentGone(std::string_view moment, const ProcessInfo& process, const Checkpoint& first_kept);
};

// What a run has to select from.
struct RunContents {
  std::set<Device> devices;
  std::set<int32_t> ranks;
  std::set<int32_t> pids;
  // With Selection::until, of the selected processes: some other marks, and how often that one
  // came.
  std::set<std::string> other_marks;
  uint64_t times_at_mark = 0;
};

// Called as a pass over these traces begins. The function that it returns is told of the bytes
// read, from any thread, and is destroyed when the pass ends.
using ProgressFactory = std::function<ProcessReader::OnBytesRead(const std::vector<Path>& traces)>;

struct Analysis {
  // Why it has no processes, though the user may have expected some.
  enum Mismatch { kNone, kNothingSelected, kMarkNotReached };

  Path folder;
  Path name;  // The folder, or the one trace.
  Selection selection;
  ProgressFactory progress;
  std::vector<ProcessAnalysis> processes = {};  // By rank, then by start.
  bool complete = true;
  uint64_t lost_events = 0;
  uint64_t dropped_events = 0;             // By thinning, which leaves a run complete.
  std::optional<RunFailure> failure = {};  // Of all that was read, whatever is selected.
  RunContents contents = {};
  Mismatch mismatch = kNone;
};

// Reads the traces in parallel, each from its last checkpoint. Throws if none of them is a trace,
// or one is of another format, or the selection's mark is gone.
Analysis Analyze(const Run& run, const Selection& selection, ProgressFactory progress = {});

}  // namespace vramtrace
