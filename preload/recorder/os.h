// The system calls of the recorder that differ between Linux and macOS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace vramtrace::shim::os {

// Extends an empty file to that size, and reserves its disk blocks. Sets errno if it fails.
bool Preallocate(int file, size_t bytes);

// Makes the flock on a file that is about to be mapped outlive its descriptor, until the process
// dies or calls exec. Children do not get it. Sets errno if it fails.
bool KeepLock(int file);

// These protect a child that is made without fork's handlers, as by a raw clone, from writing to
// mappings that it lacks. On Linux, such a child does not get what was passed to KeepFromChildren,
// and finds what was passed to WipeInChildren zeroed. On macOS it keeps both.
void KeepFromChildren(void* mapping, size_t bytes);
void WipeInChildren(void* pages, size_t bytes);

// Copies as much as fits of the process's arguments, each ending in a NUL. Returns the length.
size_t ReadArguments(std::span<char> text);

uint32_t ThreadId();

// How long the process had run when a late shim was opened, or else 0.
uint64_t TimeBeforeShimUs();

// Arranges for MarkExit to run after all destructors. Call it before main.
void MarkExitLast();

// Tells the launcher that the shim has loaded. Only macOS needs it, where the system can drop the
// shim silently.
void ReportLoadedToLauncher();

}  // namespace vramtrace::shim::os
