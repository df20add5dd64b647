// The collector's main loop. It finds each process that records into one ring folder, drains its
// rings into its trace, and adds samples of its memory. It updates the folder's modification time
// as it works, so that whoever waits for it can tell a busy collector from one that has stopped.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>

#include "collect/collector_lock.h"
#include "collect/process_drain.h"
#include "run/helpers.h"
#include "system/process_sampler.h"

namespace vramtrace {

// Reads traces as they grow, to write the logs. Its methods must return quickly, since no ring is
// drained while they run.
class TraceFollower {
 public:
  virtual ~TraceFollower() = default;
  virtual void Follow(const Path& trace) = 0;

  // Says that the trace will grow no more. Returns whether the follower is done with it; if not, it
  // is called again later.
  virtual bool Finish(const Path& trace) = 0;
};

class Collector {
 public:
  Collector(const CollectorLock& lock, TraceFollower& follower)
      : lock_(lock), follower_(follower) {}

  // Does one round of work, and returns how long to wait before the next. If `shutting_down`, no
  // more processes are expected, and the collector is done once those that it knows are finished.
  std::chrono::milliseconds Step(bool shutting_down);

  bool is_done() const { return is_done_; }

 private:
  struct TracedProcess {
    Path trace;
    std::unique_ptr<ProcessDrain> drain;
    std::unique_ptr<ProcessSampler> sampler;
    bool wants_log = false;  // If not, it gets a log only once it uses a GPU.
    bool followed = false;
    size_t devices_seen = 0;
    size_t devices_sampled = 0;
    std::chrono::steady_clock::time_point first_sample_due;  // For the newest device.
    std::chrono::steady_clock::time_point retry_at;          // Set when a write has failed.
  };

  // Adopts new processes. Returns whether one is still setting up its page.
  bool Scan();
  void Adopt(const Path& page, std::unique_ptr<RingReader> rings);

  // Each drains and samples one process, and returns whether there was anything to drain.
  bool Advance(TracedProcess& process);
  bool AdvanceOrRetryLater(TracedProcess& process);

  bool MustWaitForChildren(const TracedProcess& process);
  void Abandon(const Path& page, const std::exception& cause);
  void TryToFinish();

  const CollectorLock& lock_;
  TraceFollower& follower_;
  Symbolizer symbolizer_;
  DeviceSampler device_sampler_;
  std::map<Path, TracedProcess> processes_;  // By the path of its page.
  std::set<Path> abandoned_;
  HelperFinder helpers_;
  std::chrono::steady_clock::time_point next_scan_;
  std::chrono::steady_clock::time_point next_touch_;
  std::chrono::steady_clock::time_point busy_at_ = std::chrono::steady_clock::now();
  bool is_done_ = false;
};

}  // namespace vramtrace
