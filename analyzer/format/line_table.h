// The table of a device's lines: what each holds at the peak and at the end, and has allocated.
#pragma once

#include <string>

#include "replay/replay.h"

namespace vramtrace {

// The lines beyond `limit` share one row.
std::string FormatLineTable(const Tally& tally, const Replay& replay, size_t limit);

}  // namespace vramtrace
