// Starts the host's collector where no launcher has.
#pragma once

namespace vramtrace::shim {

// Keeps the variables that a collector needs, before the program can change them.
void KeepCollectorSettings();

// Finds the vramtrace command, once the process has its page. Needs the SlowLock.
void PrepareCollector();

// What that found, or an empty string.
const char* CommandPath();

enum class Collector { kAlreadyRunning, kStarted, kUnavailable };

// Starts one unless another holds the lock. The program's wait() never sees it, no SIGCHLD comes of
// it, and it holds none of the program's descriptors. Async-signal-safe.
Collector EnsureCollector();

// For a running program: replaces a collector that has died, once a second at most, unless the new
// one would become the program's child. Needs the SlowLock.
void ReviveCollector();

}  // namespace vramtrace::shim
