// The collector, which is always a process of its own: whatever befalls it in a vendor's library or
// a debug file, the program and its exit status are safe.
#pragma once

#include "run/ring_folders.h"

namespace vramtrace {

// `vramtrace collect RUN` finishes the traces and logs of a run whose collector died. The shim runs
// it too, with a ring folder's lock already taken.
int CollectCommand(const Path& run);

// Starts a detached collector, which holds none of this process's files but `socket`. It writes its
// warning there, and stays at least until the other end stops writing. This process must have one
// thread.
void CollectInBackground(const CollectorSeat& seat, int socket);

// libdw would ask the servers in DEBUGINFOD_URLS for every library without symbols.
void StayOffTheNetwork();

}  // namespace vramtrace
