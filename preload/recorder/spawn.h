// Starts the collector as an orphan with none of the program's descriptors.
#pragma once

#include "recorder/collector_process.h"

namespace vramtrace::shim {

// Does the part of SpawnCollector that is not async-signal-safe, ahead of time. The ring folder
// must be known.
void PrepareSpawn();

// `lock` is a descriptor of the ring folder, which the caller has locked. Async-signal-safe.
Collector SpawnCollector(const char* command, char* const* environment, int lock);

// Whether this process is pid 1 or a subreaper. An orphaned collector would then become its child
// again, where the program's wait() would find it.
bool AdoptsOrphans();

}  // namespace vramtrace::shim
