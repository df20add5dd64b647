// Starts this host's collector from the shim, for when no launcher has started one or it has died.
#pragma once

namespace vramtrace::shim {

// Copies the variables that a collector needs, before the program can change them.
void KeepCollectorSettings();

// Finds the vramtrace command. Call it under the SlowLock, once the process has its page.
void PrepareCollector();

// The path that PrepareCollector found, or an empty string.
const char* CommandPath();

enum class Collector { kAlreadyRunning, kStarted, kUnavailable };

// Starts a collector unless another holds the ring folder's lock. The program's wait() never sees
// the new process, it causes no SIGCHLD, and it holds none of the program's descriptors.
// Async-signal-safe.
Collector EnsureCollector();

// Replaces a collector that has died while the program runs, once a second at most. It does nothing
// if the new one would become the program's child. The caller must hold the SlowLock.
void RestartCollector();

}  // namespace vramtrace::shim
