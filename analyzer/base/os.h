// What the analyzer needs that Linux and macOS give in different ways.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <ctime>

namespace vramtrace::os {

timespec WrittenAt(const struct stat& status);
timespec ChangedAt(const struct stat& status);  // Renaming counts too, and it cannot be set back.

void CloseFrom(int first_descriptor);

// Frees the blocks under the whole pages in this part of a shared mapping, if that can be done.
void FreeBlocks(void* start, size_t bytes);

}  // namespace vramtrace::os
