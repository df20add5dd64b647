// Starts the collector as an orphan with none of the program's descriptors.
#pragma once

#include "recorder/collector_process.h"

namespace vramtrace::shim {

// Does beforehand what is not async-signal-safe. The ring folder must be known.
void PrepareSpawn();

// `lock` is the ring folder, locked. Async-signal-safe.
Collector SpawnCollector(const char* command, char* const* environment, int lock);

// An orphan would become our child again, where wait() would find it.
bool AdoptsOrphans();

}  // namespace vramtrace::shim
