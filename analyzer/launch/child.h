// Starts the traced program, and makes the launcher behave like it towards the shell: the launcher
// forwards signals to it, stops when it stops, and exits as it exits.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "launch/group_signal_probe.h"
#include "launch/signal_deduplicator.h"

namespace vramtrace {

// A command that cannot be run, and the status that a shell would give for it.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& command, int cause);
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

// The program starts with this process's environment, descriptors and signal settings. Create this
// before any thread: it blocks this process's signals, and from then on only Wait takes them.
class Child {
 public:
  Child(const std::vector<std::string>& command, const std::vector<std::string>& more_environment);

  // Sleeps for up to `pause`. Forwards each signal that the launcher has received and the program
  // has not. While job control has stopped the program, it stops this process too.
  void Wait(std::chrono::milliseconds pause);

  pid_t pid() const { return pid_; }

  // The status that waitpid gave. Empty while the program runs.
  std::optional<int> status() const { return status_; }

  // The ended program's exit code, or 128 plus the signal that killed it.
  int shell_status() const;

  // Waits for the program. Returns its exit code, or dies of the signal that it died of.
  int PropagateExit();

 private:
  using Clock = SignalDeduplicator::Clock;

  void Reap();
  void RecordSignal(const TakenSignal& signal);
  void ForwardDueSignals(Clock::time_point now);
  void StopWithProgram(int number);

  pid_t pid_ = 0;
  sigset_t awaited_{};  // The signals that Wait takes.
  std::optional<int> status_;
  std::optional<GroupSignalProbe> probe_;
  SignalDeduplicator deduplicator_;
  int stopped_by_ = 0;          // The signal that has stopped the program, or 0.
  bool asked_to_stop_ = false;  // The launcher itself has received a stop signal.
};

}  // namespace vramtrace
