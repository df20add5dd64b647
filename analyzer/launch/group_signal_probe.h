// Finds out whether a signal was sent to the launcher's whole process group, which the signal
// itself does not say. The probe is one more process in the group. Nobody has a reason to signal it
// alone, so whatever it receives was sent to the group, or to every process. ps shows it as
// signal-witness.
#pragma once

#include <sys/types.h>

#include <vector>

#include "launch/signals.h"

namespace vramtrace {

class GroupSignalProbe {
 public:
  // This forks, so it must come before any thread. The `signals` must be blocked.
  explicit GroupSignalProbe(const sigset_t& signals);
  ~GroupSignalProbe();
  GroupSignalProbe(const GroupSignalProbe&) = delete;
  GroupSignalProbe& operator=(const GroupSignalProbe&) = delete;

  // The signals that the probe has received since the last call. None if it could not be started.
  std::vector<TakenSignal> TakeSignals() const;

 private:
  bool Read(TakenSignal& signal) const;

  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace vramtrace
