// Starts the host's collector for a program that has no launcher.
#pragma once

namespace vramtrace::shim {

// Finds the vramtrace command, and keeps the variables that it will need. Needs the SlowLock.
void PrepareCollector();

enum class Collector { kAlreadyRunning, kStarted, kUnavailable };

// Starts one unless another holds the lock. The program's wait() never sees it, no SIGCHLD comes of
// it, and it holds none of the program's descriptors. Async-signal-safe.
Collector EnsureCollector();

}  // namespace vramtrace::shim
