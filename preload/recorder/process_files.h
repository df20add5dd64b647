// Creates this process's files in the run. No descriptor outlives a call. All of it needs the
// SlowLock, and leaves the cause of a failure in errno.
#pragma once

#include <cstddef>
#include <cstdint>

#include "host/ring_folder.h"
#include "protocol/process_page.h"

namespace vramtrace::shim {

// How long to leave a file system alone after a failure.
inline constexpr uint64_t kRetryAfterUs = 100'000;

// Claims a name in the run, and returns the process's page, filled in and locked, or null. It can
// be called again after a failure.
protocol::ProcessPage* CreateProcessPage(int32_t forked_from);

// Returns the mapping of a new ring, or null.
void* CreateRingFile(const protocol::ProcessPage& page, uint64_t number);

// For a process that never got a page.
void NoteLostEvents(uint64_t count);

// For a forked child, which needs a name of its own.
void ForgetStem();

// Where the files went, which may not be where they were meant to go.
const char* RunPath();
const char* Stem();  // The name of the process's files.
const protocol::RingFolder& RingFolder();

// Whether this is the run's first trouble with storage. Leaves errno alone.
bool ShouldWarn();

}  // namespace vramtrace::shim
