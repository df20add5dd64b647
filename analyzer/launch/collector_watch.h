#pragma once

#include <chrono>
#include <map>
#include <vector>

#include "run/ring_folders.h"

namespace vramtrace {

// The launcher's side of collecting: sees to it that this host has a collector, and learns when the
// traces and logs are complete. Other launchers of the same job may do the same beside it.
class CollectorWatch {
 public:
  explicit CollectorWatch(Path run) : run_(std::move(run)) {}

  // Before the program starts: takes the seat if it is free, so that the shim starts no collector.
  // Throws if the folder for rings is mistyped.
  void Begin();
  void Cancel();

  // While the program runs. Starts a collector if there is none, and passes on its warning.
  void Tend();

  // Once the program is over: lets our collectors leave when they run out of work.
  void CallLast();

  // Whether nothing is left to wait for but processes that still run, or a collector that has
  // stopped. With `tidy`, an empty ring folder is waited away too.
  bool IsSettled(bool tidy);

 private:
  using Clock = std::chrono::steady_clock;

  struct Pulse {
    std::filesystem::file_time_type touched;
    Clock::time_point seen;
  };

  enum class Seat { kOccupied, kVacant };

  Seat Fill(const RingFolder& folder);
  void RelayWarnings() const;
  bool HasPulse(const Path& folder);

  Path run_;
  std::optional<CollectorSeat> reserved_;
  std::vector<File> sockets_;
  int starts_ = 0;
  bool last_call_ = false;
  bool gave_up_ = false;
  std::map<Path, Pulse> pulses_;
};

}  // namespace vramtrace
