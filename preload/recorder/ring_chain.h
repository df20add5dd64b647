// Writes records to this process's newest ring, and goes on in a new file when that one fills.
#pragma once

#include <cstddef>

#include "protocol/process_page.h"
#include "protocol/ring.h"

namespace vramtrace::shim {

// Both return false if no ring has room and none can be made.
// WriteEvent fills in the thread, and the time since `start_us`.
bool WriteEvent(protocol::ProcessPage& page, protocol::Event& event, uint64_t start_us);
bool WriteRecord(protocol::ProcessPage& page, protocol::RecordKind kind, const void* data,
                 size_t size);

// Drops the rings in a forked child, which has none of its parent's mappings.
void ForgetRings();

}  // namespace vramtrace::shim
