// Creates this process's files in the run. No descriptor outlives a call. All of it needs the
// SlowLock, and leaves the cause of a failure in errno.
#pragma once

#include <cstddef>
#include <cstdint>

#include "protocol/process_page.h"

namespace vramtrace::shim {

// Claims a name in the run, and returns the process's page, filled in and locked, or null.
protocol::ProcessPage* CreateProcessPage();

// Returns the mapping of a new ring, or null.
void* CreateRingFile(uint64_t number);
size_t RingFileBytes();

// Valid once the page exists.
const char* RingFolderPath();

}  // namespace vramtrace::shim
