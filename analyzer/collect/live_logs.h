// Follows growing traces on a thread of its own, to write their logs and to watch for leaks. If it
// falls behind, neither the collector nor the program waits.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "collect/collector.h"
#include "symbols/user_code.h"

namespace vramtrace {

class LiveLogs : public TraceFollower {
 public:
  struct Jobs {
    bool logs;
    bool leaks;
  };

  LiveLogs(UserCode user_code, Jobs jobs);
  ~LiveLogs() override;  // Catches up with every trace first.

  void Follow(const Path& trace) override;
  bool Finish(const Path& trace) override;

 private:
  void Work();

  const UserCode user_code_;
  const Jobs jobs_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Path, bool> traces_;  // Those that are not done, and whether each has stopped growing.
  bool has_news_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace vramtrace
