// The collector's main loop. It finds each process that records into one ring folder, drains its
// rings into its trace, adds samples and checkpoints, and thins the traces to their bound. It
// updates the folder's modification time as it works, so that whoever waits for it can tell a busy
// collector from one that has stopped.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>

#include "collect/collector_lock.h"
#include "collect/follower.h"
#include "collect/process_drain.h"
#include "collect/trace_thinner.h"
#include "run/helpers.h"
#include "system/process_sampler.h"

namespace vramtrace {

class Collector {
 public:
  Collector(const CollectorLock& lock, Follower& follower, DiskBound& bound)
      : lock_(lock), follower_(follower), bound_(bound), thinner_(bound) {}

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
    uint64_t offset = 0;     // Of the end of its trace, as the thinner knows it.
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

  void UpdateFollower(TracedProcess& process);
  void Thin();

  bool MustWaitForChildren(const TracedProcess& process);
  void Abandon(const Path& page, const std::exception& cause);
  void TryToFinish();

  const CollectorLock& lock_;
  Follower& follower_;
  DiskBound& bound_;
  TraceThinner thinner_;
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
