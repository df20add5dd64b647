// Starts a collector, the process that moves events from rings to traces and writes the logs. It is
// always a process of its own, so that a crash in a vendor's library or on a bad debug file cannot
// harm the program or change its exit status.
#pragma once

#include "collect/collector_lock.h"

namespace vramtrace {

// `vramtrace collect RUN` finishes the traces and logs of a run whose collector died. The shim runs
// it too, with a ring folder's lock already taken.
int CollectCommand(const Path& run);

// Forks a detached collector, so this process must have only one thread. The collector inherits the
// lock, the standard input and output, and `socket`, to which it writes its warning. It keeps
// waiting for new processes until the other end of `socket` is shut down.
void CollectInBackground(const CollectorLock& lock, int socket);

// Unsets DEBUGINFOD_URLS, so that no reader of symbols asks those servers about each library that
// has no debug information.
void StayOffTheNetwork();

}  // namespace vramtrace
