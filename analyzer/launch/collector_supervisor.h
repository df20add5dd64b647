// The launcher's side of collecting: makes sure that this host has a collector, starts another if
// it dies, and finds out when the traces and logs are complete. Other launchers of the same job may
// do so at the same time, since the collector's lock lets only one of them start one.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "collect/collector_lock.h"

namespace vramtrace {

class CollectorSupervisor {
 public:
  explicit CollectorSupervisor(Path run) : run_(std::move(run)) {}

  // Call this before the program starts. It takes the collector's lock if that is free, so that the
  // shim does not start a collector itself. Throws if the folder for rings is mistyped.
  void Begin();

  // Undoes Begin, if the program could not be started.
  void Cancel();

  // Call this regularly while the program runs. It starts a collector if there is none, and copies
  // the collector's warning to stderr.
  void Poll();

  // Call this once the program has ended. It tells the collectors that this launcher has started to
  // exit when they run out of work.
  void BeginShutdown();

  // Whether the trace and logs of each process that has ended are complete, or the collector has
  // stopped, so that waiting is of no use. Starts a collector if one is needed. With
  // `wait_for_removal`, each empty ring folder must also have been removed.
  bool IsFinished(bool wait_for_removal);

 private:
  using Clock = std::chrono::steady_clock;

  // A working collector keeps updating its folder's modification time.
  struct Heartbeat {
    std::filesystem::file_time_type touched;
    Clock::time_point seen;  // When the launcher first saw that time.
  };

  // Starts a collector unless the folder has one. Returns false if it needs one and gets none.
  bool EnsureCollector(const RingFolder& folder);
  void RelayWarnings() const;
  bool HasHeartbeat(const Path& folder);

  Path run_;
  std::optional<CollectorLock> reserved_;  // Taken by Begin, for the first collector.
  std::vector<File> sockets_;              // One to each collector that this launcher has started.
  int starts_ = 0;
  bool shutting_down_ = false;
  bool gave_up_ = false;
  std::map<Path, Heartbeat> heartbeats_;
};

}  // namespace vramtrace
