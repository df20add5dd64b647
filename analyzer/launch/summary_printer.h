#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "launch/job_run.h"

namespace vramtrace {

// Prints a run's summary from a process of its own, which can crash, run out of memory or be
// interrupted without changing the status that the launcher exits with. In a long run, that process
// starts early and keeps up with the traces. It leaves in silence if the launcher does.
class SummaryPrinter {
 public:
  explicit SummaryPrinter(const JobRun& run) : run_(run) {}

  // While the program runs.
  void Tend();

  // Returns once the summary is out.
  void Print();

 private:
  void Start();

  const JobRun& run_;
  pid_t printer_ = -1;
  std::optional<File> socket_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace vramtrace
