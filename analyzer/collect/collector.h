#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>

#include "collect/process_drain.h"
#include "system/process_sampler.h"

namespace vramtrace {

// Whoever writes the logs, off the draining path.
class TraceFollower {
 public:
  virtual ~TraceFollower() = default;
  virtual void Follow(const Path& trace) = 0;

  // Says that the trace will grow no more. True once the follower is done with it.
  virtual bool Finish(const Path& trace) = 0;
};

// The ring folder of a run on this host, with the lock that elects its collector.
struct CollectorSeat {
  // Creates the folder if need be. With `inherited`, the shim has taken the lock for us.
  static CollectorSeat Take(const Path& run, bool inherited);

  Path run;
  Path link;
  File folder;
};

// Drains every process that records into a run on this host.
class Collector {
 public:
  Collector(const CollectorSeat& seat, TraceFollower& follower)
      : seat_(seat), follower_(follower) {}

  // One round of work. Returns how long to wait before the next. If `last_call`, no more processes
  // are expected, and the collector leaves once those that it has are finished.
  std::chrono::milliseconds Step(bool last_call);

  bool has_left() const { return has_left_; }

  // Whether all that remains is processes that are still running.
  bool OnlyLiveProcessesRemain();

  // Before another collector takes over.
  void Flush();

 private:
  struct Job {
    Path trace;
    std::unique_ptr<ProcessDrain> drain;
    std::unique_ptr<ProcessSampler> sampler;
    bool wants_log = false;
    bool followed = false;
  };

  bool Scan();  // Returns whether a process is still setting up its page.
  void Adopt(const Path& page, std::unique_ptr<RingReader> rings);
  bool Advance(Job& job);
  void Abandon(const Path& page, const std::exception& cause);
  void TryToLeave();

  const CollectorSeat& seat_;
  TraceFollower& follower_;
  Symbolizer symbolizer_;
  DeviceSampler device_sampler_;
  std::map<Path, Job> jobs_;  // By page.
  std::set<Path> abandoned_;
  std::set<int32_t> ranks_seen_;
  std::chrono::steady_clock::time_point next_scan_;
  std::chrono::milliseconds pause_{0};
  bool has_left_ = false;
};

}  // namespace vramtrace
