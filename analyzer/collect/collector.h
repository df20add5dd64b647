#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <set>

#include "collect/process_drain.h"
#include "run/helpers.h"
#include "run/ring_folders.h"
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

// Drains every process that records into a ring folder. It touches the folder as it works, so that
// those who wait can tell it from one that has stopped.
class Collector {
 public:
  Collector(const CollectorSeat& seat, TraceFollower& follower)
      : seat_(seat), follower_(follower) {}

  // One round of work. Returns how long to wait before the next. If `last_call`, no more processes
  // are expected, and the collector leaves once those that it has are finished.
  std::chrono::milliseconds Step(bool last_call);

  bool has_left() const { return has_left_; }

 private:
  struct Job {
    Path trace;
    std::unique_ptr<ProcessDrain> drain;
    std::unique_ptr<ProcessSampler> sampler;
    bool wants_log = false;
    bool followed = false;
    size_t devices_seen = 0;
    size_t devices_sampled = 0;
    std::chrono::steady_clock::time_point first_sample_due;  // Of the newest device.
    std::chrono::steady_clock::time_point retry_at;          // After a write has failed.
  };

  bool Scan();  // Returns whether a process is still setting up its page.
  void Adopt(const Path& page, std::unique_ptr<RingReader> rings);
  bool Advance(Job& job);
  bool AdvanceOrPutOff(Job& job);
  bool MustWaitForChildren(const Job& job);
  void Abandon(const Path& page, const std::exception& cause);
  void TryToLeave();

  const CollectorSeat& seat_;
  TraceFollower& follower_;
  Symbolizer symbolizer_;
  DeviceSampler device_sampler_;
  std::map<Path, Job> jobs_;  // By page.
  std::set<Path> abandoned_;
  HelperFinder helpers_;
  std::chrono::steady_clock::time_point next_scan_;
  std::chrono::steady_clock::time_point next_touch_;
  std::chrono::steady_clock::time_point busy_at_ = std::chrono::steady_clock::now();
  bool has_left_ = false;
};

}  // namespace vramtrace
