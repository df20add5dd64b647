// Replays a process a second time, for the questions that need what the first found: where its peak
// is, or which are its steps.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "views/analysis.h"

namespace vramtrace {

inline constexpr const char* kMomentForms =
    "peak, end, oom, a mark's name, a time since the start such as 90s, or a time of day such as "
    "14:05:09.120";

struct Moment {
  enum Kind { kEnd, kPeak, kOutOfMemory, kAfter, kClock };

  // "end", "peak", "oom", a time since the start such as "90s", or the log's "14:05:09.120".
  // Anything else names a mark, which is the end of an analysis that has it as Selection::until.
  static Moment Parse(const std::string& text);

  // "at the peak".
  std::string Describe() const;

  Kind kind = kEnd;
  uint64_t microseconds = 0;  // Since the process's start, or since local midnight.
  std::string text = "end";
  std::optional<MarkName> mark = {};
};

// If the moment is a time, leaves out the processes that were not running then. Throws if none was.
void KeepThoseRunningAt(Analysis& analysis, const Moment& moment);

void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 LedgerObserver& observer);

// Gives the changes that the analysis saw, and none that a running process has added since. A free
// that is going to fail has that for its reason.
void ReplayAgain(const Analysis& analysis, const ProcessAnalysis& process,
                 const std::function<void(const Change&)>& observe,
                 const std::function<void(const Mark&)>& on_mark = {});

// Lets one device's changes through, up to and including a moment.
class Until {
 public:
  Until(const Moment& moment, const ProcessAnalysis& process, Device device, Layer layer);

  bool Admits(const Change& change);

  // These are of the last change that was let through.
  uint64_t time_us() const { return time_us_; }
  const std::optional<DeviceSample>& sample() const { return sample_; }

 private:
  Moment::Kind kind_;
  Device device_;
  Layer layer_;
  const Account& at_end_;
  uint64_t deadline_us_;
  uint64_t time_us_ = 0;
  std::optional<DeviceSample> sample_;
  bool reached_ = false;
};

}  // namespace vramtrace
