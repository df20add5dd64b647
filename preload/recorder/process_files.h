// Creates this process's files in the run: its page and its rings. No descriptor stays open after a
// call. The functions need the SlowLock, and leave the cause of a failure in errno.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "host/ring_folder.h"
#include "protocol/process_page.h"

namespace vramtrace::shim {

// How long to wait before trying again to create a file.
inline constexpr uint64_t kRetryAfterUs = 100'000;

// Claims a name in the run, and returns the process's page, filled in and locked, or null. It can
// be called again after a failure.
protocol::ProcessPage* CreateProcessPage(int32_t forked_from);

// Returns the mapping of a new ring, or null.
void* CreateRingFile(const protocol::ProcessPage& page, uint64_t number);

// The process's rank, once, if it had none when its page was made and has one now.
std::optional<int32_t> TakeLateRank();

// False in a recording worker of Ray's, which ends with status 1 even when all went well. It needs
// no lock, and is async-signal-safe.
bool ExitStatusTellsOutcome();

// Records the count in the name of an empty file, for a process that never got a page to count in.
void NoteLostEvents(uint64_t count);

// Makes a forked child choose a file name of its own.
void ForgetStem();

// The folders in use, which after a storage fault differ from the configured ones.
const char* RunPath();
const char* Stem();  // What the names of this process's files begin with.
const protocol::RingFolder& RingFolder();

// Whether this process should warn of trouble with storage: only the first in a run does. It keeps
// errno.
bool ShouldWarn();

}  // namespace vramtrace::shim
