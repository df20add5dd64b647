// The little that the search for loops needs to know of a block that came into use or left it.
#pragma once

#include <cstdint>

#include "replay/change.h"

namespace vramtrace {

struct UsageDelta {
  // The change must have a `line`.
  static UsageDelta Of(const Change& change) {
    const bool added = change.kind == Change::kAdded;
    const LineTotals& line = *change.line;
    return {.stacks = uint64_t{change.event.python_stack} << 32 | change.event.native_stack,
            .added = added,
            .site = change.site,
            .block_site = line.site,
            .line_number = line.number,
            .time_us = change.event.time_us,
            .bytes_before =
                added ? line.live_bytes - change.block.bytes : line.live_bytes + change.block.bytes,
            .blocks_before = added ? line.live_blocks - 1 : line.live_blocks + 1};
  }
  static uint32_t PythonStackOf(uint64_t stacks) { return static_cast<uint32_t>(stacks >> 32); }

  uint64_t stacks =
      0;  // Of the call: the Python stack's id in the high half, the native in the low.
  bool added = false;
  SiteId site = 0;  // Of the call: for a free, the line that frees.
  SiteId block_site = 0;
  uint32_t line_number = 0;  // LineTotals::number of the block's line.
  uint64_t time_us = 0;
  uint64_t bytes_before = 0;  // That the block's line held on its device.
  uint64_t blocks_before = 0;
};

}  // namespace vramtrace
