// Asks a running process to find what keeps its blocks. It does when it next hands a tensor to
// Python.
#pragma once

#include <vector>

#include "base/file.h"
#include "protocol/process_page.h"

namespace vramtrace {

// Returns false if the process has ended, is on another host, or is another user's.
bool AskForWalk(const Path& trace, protocol::WalkRequest request);

// Asks each process on the user's behalf, and waits a little. Returns how many gave no answer.
size_t DemandWalks(const std::vector<Path>& traces);

}  // namespace vramtrace
