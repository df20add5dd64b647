// The collector's own replay of a growing trace. It writes the logs, watches for leaks, and makes
// the checkpoints.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/analysis.h"
#include "collect/leak_watch.h"
#include "collect/log_file.h"

namespace vramtrace {

struct NewCheckpoint {
  Checkpoint place;   // Without its own offset.
  std::string state;  // Compressed.
};

class FollowedTrace : private LedgerObserver {
 public:
  struct Jobs {
    bool operator==(const Jobs&) const = default;

    bool logs = false;
    bool leaks = false;
  };

  // How the trace stands.
  struct News {
    uint64_t events = 0;
    bool has_stopped = false;
    uint64_t share_bytes = 0;  // Of the run's bound.
  };

  FollowedTrace(const Path& trace, const UserCode& user_code, Jobs jobs, LogTrimmer& trimmer);

  // Handles one chunk. Returns whether there was one.
  bool Step(const News& news);

  // Call it after each Step. `is_at_end` if that read nothing, and the trace has stopped.
  std::optional<NewCheckpoint> CheckpointIfDue(const News& news, bool is_at_end);

  Jobs jobs() const { return jobs_; }

 private:
  bool IsFarBehind(const News& news);
  void WriteLogs(bool everything);

  void OnChange(const Change& change) override;
  void OnMark(const Mark& mark) override { process_.first_pass->OnMark(mark); }
  void OnPass(const Event& event) override { process_.first_pass->OnPass(event); }
  void OnWalk(const Event& event, const Block* kept) override;

  ProcessAnalysis process_;
  Symbolizer symbolizer_;
  ProcessReader reader_;
  LeakWatch watch_;
  const Jobs jobs_;
  bool writes_logs_;  // Until one cannot be written.
  LogTrimmer& trimmer_;
  std::map<Device, LogFile> files_;
  std::pair<const Device, LogFile>* last_file_ = nullptr;
  bool has_resumed_ = false;
  bool skips_logs_ = false;
  Checkpoint last_;
  uint64_t last_state_bytes_ = 0;
  uint64_t last_compressed_bytes_ = 0;
};

}  // namespace vramtrace
