// What the recorder needs that Linux and macOS give in different ways.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace vramtrace::shim::os {

// Gives an empty file that size, with its blocks. Sets errno if it fails.
bool Preallocate(int file, size_t bytes);

// Makes the flock on a file that is about to be mapped outlive its descriptor, until the process
// dies or calls exec. Children do not get it. Sets errno if it fails.
bool KeepLock(int file);

// A child that runs none of fork's handlers either has the mappings that were passed to the first,
// or finds the pages that were passed to the second zeroed.
void KeepFromChildren(void* mapping, size_t bytes);
void WipeInChildren(void* pages, size_t bytes);

// Copies as much as fits of the arguments, each with its null. Returns the length.
size_t ReadArguments(std::span<char> text);

uint32_t ThreadId();

// Has MarkExit called after all destructors. To be called before main.
void MarkExitLast();

// Tells a launcher that may be in doubt that the shim has loaded.
void GreetLauncher();

}  // namespace vramtrace::shim::os
