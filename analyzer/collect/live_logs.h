// Writes the log files beside growing traces, on a thread of its own. If it falls behind, neither
// the collector nor the program waits.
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
  explicit LiveLogs(UserCode user_code);
  ~LiveLogs() override;  // Catches up with every trace first.

  void Follow(const Path& trace) override;
  bool Finish(const Path& trace) override;

 private:
  void Work();

  const UserCode user_code_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Path, bool> traces_;  // Those that are not done, and whether each has stopped growing.
  bool has_news_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace vramtrace
