#pragma once

#include <cstdint>

#include "replay/sites.h"

namespace vramtrace {

// A block that came into use or went out of it, in brief.
struct Movement {
  uint32_t python_stack() const { return static_cast<uint32_t>(stacks >> 32); }

  uint64_t time_us = 0;
  uint64_t stacks = 0;  // The event's Python one, above its native one.
  SiteId site = 0;      // The event's.
  SiteId block_site = 0;
  uint32_t line_number = 0;  // LineTotals::number of the block's line.
  bool added = false;
  uint64_t bytes_before = 0;  // That the block's line held on its device.
  uint64_t blocks_before = 0;
};

}  // namespace vramtrace
