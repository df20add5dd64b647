// System calls that differ between Linux and macOS, behind one interface.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <ctime>

namespace vramtrace::os {

// A file's mtime.
timespec WrittenAt(const struct stat& status);

// A file's ctime. Unlike the mtime, it changes on a rename, and cannot be set back.
timespec ChangedAt(const struct stat& status);

// Closes this descriptor and every higher one.
void CloseFrom(int first_descriptor);

// Frees the disk blocks behind the whole pages in this part of a shared mapping, where the system
// can do that.
void FreeBlocks(void* start, size_t bytes);

}  // namespace vramtrace::os
