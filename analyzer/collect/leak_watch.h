// Judges a running process's growth, and asks it to find what keeps a leak. That cannot wait for
// the exit, by when a function's locals are gone.
#pragma once

#include <chrono>
#include <map>

#include "analysis/analysis.h"

namespace vramtrace {

class LeakWatch {
 public:
  LeakWatch(ProcessAnalysis& process, const UserCode& user_code)
      : process_(process), user_code_(user_code) {}

  void OnEndOfWalk(const Event& event) {
    awaits_answer_ = (event.context & protocol::kAwaitsAnswer) != 0;
  }

  // Call it between chunks. It takes a small share of the time.
  void Judge(bool is_caught_up);

 private:
  ProcessAnalysis& process_;
  const UserCode& user_code_;
  std::chrono::steady_clock::time_point next_;
  uint64_t judged_changes_ = 0;
  // The lines whose growth has no keeper, each with the number of walks before it was first seen.
  std::map<SiteId, uint64_t> unexplained_;
  bool awaits_answer_ = false;
};

}  // namespace vramtrace
