// Prints a run's summary from a child process, which can crash, run out of memory or be interrupted
// without changing the status that the launcher exits with. In a long run, the child starts early
// and reads the traces as they grow. It prints nothing unless the launcher asks for the summary.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "launch/job_run.h"

namespace vramtrace {

class SummaryPrinter {
 public:
  explicit SummaryPrinter(const JobRun& run) : run_(run) {}

  // Call this regularly while the program runs. It starts the child once the traces are large.
  void Poll();

  // Returns once the summary has been printed, or warns if that failed.
  void Print();

 private:
  void Start();

  const JobRun& run_;
  pid_t printer_ = -1;
  std::optional<File> socket_;
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace vramtrace
