#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "launch/signal_sweeps.h"
#include "launch/signal_witness.h"

namespace vramtrace {

// A command that cannot be run, and the status that a shell would give for it.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& command, int cause);
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

// The traced program. It starts with this process's environment, descriptors and signal settings.
// Create it before any thread: from then on, this process's signals are taken in Wait.
class Child {
 public:
  Child(const std::vector<std::string>& command, const std::vector<std::string>& more_environment);

  // Sleeps for up to `pause`. Passes on a signal unless the program has had it too, and stops while
  // the program is stopped by job control.
  void Wait(std::chrono::milliseconds pause);

  pid_t pid() const { return pid_; }

  // As waitpid gives it; empty while the program runs.
  std::optional<int> status() const { return status_; }

  // Once it has ended: its exit code, or 128 plus its signal.
  int shell_status() const;

  // Waits for the program. Returns its exit code, or dies of the signal that it died of.
  int ExitAlike();

 private:
  using Clock = SignalSweeps::Clock;

  void Reap();
  void Note(const TakenSignal& signal);
  void PassOnThoseDue(Clock::time_point now);
  void StopAlike(int number);

  pid_t pid_ = 0;
  sigset_t awaited_{};
  std::optional<int> status_;
  std::optional<SignalWitness> witness_;
  SignalSweeps sweeps_;
  int stopped_by_ = 0;
  bool asked_to_stop_ = false;
};

}  // namespace vramtrace
