// The directories that this process has been in. Python keeps a script's name as it was given, and
// a relative one may be from any of them.
#pragma once

#include "host/run_folder.h"

namespace vramtrace::shim {

// At the start, and before each change of directory. It is async-signal-safe.
void NoteDirectory();

// Where the program began, or empty.
const char* FirstDirectory();

// The path of the one file that `name` can mean. If there are several, its folder is "?", and the
// trace says so. Use it in a Recording, under the SlowLock.
void LocateSource(const char* name, protocol::PathBuffer& path);

}  // namespace vramtrace::shim
