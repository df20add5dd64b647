// Follows growing traces on a thread of its own. If it falls behind, neither the collector nor the
// program waits. Its methods return at once, since no ring is drained while they run.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "collect/followed_trace.h"

namespace vramtrace {

class Follower {
 public:
  Follower(UserCode user_code, FollowedTrace::Jobs jobs, DiskBound& bound);
  ~Follower();  // Catches up with every trace first.

  // Says how far a trace has grown, and returns the checkpoints that are to be appended to it. One
  // that gets no log is followed only once it is long enough to need checkpoints.
  std::vector<NewCheckpoint> Update(const Path& trace, uint64_t offset, uint64_t events,
                                    bool wants_log);

  // Says that the trace will grow no more. Returns whether the follower is done with it, and all
  // its checkpoints have been taken. If not, it is called again later.
  bool Finish(const Path& trace);
  void Forget(const Path& trace);

  // Where cores are few, it must leave them to the draining of rings, which would overflow.
  void SetPaused(bool is_paused);

 private:
  struct Entry {
    uint64_t offset = 0;
    uint64_t events = 0;
    bool wants_log = false;
    bool has_stopped = false;
    bool is_forgotten = false;
    bool is_done = false;
    std::vector<NewCheckpoint> checkpoints;
  };

  void Work();

  const UserCode user_code_;
  const FollowedTrace::Jobs jobs_;
  DiskBound& bound_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Path, Entry> traces_;
  bool has_news_ = false;
  bool is_paused_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace vramtrace
