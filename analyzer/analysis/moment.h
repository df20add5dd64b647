// A moment of a run, such as its peak, and which changes come before it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analysis/analysis.h"

namespace vramtrace {

struct Moment {
  enum Kind { kEnd, kPeak, kOutOfMemory, kAfter, kClock, kReservedPeak };

  Kind kind = kEnd;
  uint64_t microseconds = 0;  // kAfter: since the process's start. kClock: since local midnight.
  std::string typed = {};     // How the user wrote a time or a mark.
  // A mark is the end of an analysis that has it as Selection::until.
  std::optional<MarkName> mark = {};
};

// When a run's processes were running.
struct RunExtent {
  bool is_empty() const { return first_unix_us > last_unix_us; }

  uint64_t first_unix_us = UINT64_MAX;
  uint64_t last_unix_us = 0;
  uint64_t longest_us = 0;  // Of any one process.
};

// If the moment is a time, leaves out the processes that were not running then. If that leaves
// none, returns when they were.
std::optional<RunExtent> KeepThoseRunningAt(Analysis& analysis, const Moment& moment);

// Microseconds since the process's start. Empty unless the moment is a time.
std::optional<uint64_t> TimeOf(const Moment& moment, const ProcessAnalysis& process);

// Lets one device's changes through, up to and including a moment.
class MomentCutoff {
 public:
  // Throws MomentGone if the trace no longer has the moment's events.
  MomentCutoff(const Moment& moment, const ProcessAnalysis& process, Device device, Layer layer);

  bool Admits(const Change& change);

  bool is_reached() const { return reached_; }
  // A replay that is to reach the moment must begin at a checkpoint from before this.
  uint64_t begin_before_us() const { return begin_before_us_; }

 private:
  Moment::Kind kind_;
  Device device_;
  Layer layer_;
  const Account& at_end_;
  uint64_t deadline_us_;
  uint64_t begin_before_us_ = UINT64_MAX;
  bool reached_ = false;
};

}  // namespace vramtrace
