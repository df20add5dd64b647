// The collector as a process of its own, with no terminal and no launcher.
#pragma once

#include "collect/collector.h"

namespace vramtrace {

// `vramtrace collect RUN`, which the shim starts with the ring folder's lock already taken.
int CollectCommand(const Path& run);

// Leaves the rest of the work to a detached child. This process must have one thread.
void CollectInBackground(const CollectorSeat& seat);

// libdw would ask the servers in DEBUGINFOD_URLS for every library without symbols.
void StayOffTheNetwork();

}  // namespace vramtrace
