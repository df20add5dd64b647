// Remembers each working directory that this process has had. Python keeps a script's name as it
// was given, so a relative name may belong to any of them.
#pragma once

#include "host/run_folder.h"

namespace vramtrace::shim {

// Remembers the present directory. Call it at the start, and before each change of directory. It is
// async-signal-safe.
void NoteDirectory();

// The directory in which the program started, or an empty string.
const char* FirstDirectory();

// Sets `path` to the one file that the relative `name` can mean. If several directories have such a
// file, the path is "?/NAME", and the trace gets a notice. Call it in a Recording, under the
// SlowLock.
void LocateSource(const char* name, protocol::PathBuffer& path);

}  // namespace vramtrace::shim
