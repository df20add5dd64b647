#pragma once

#include <cstddef>
#include <cstdint>

#include "replay/sites.h"

namespace vramtrace {

// What a block's coming or going owes to the call that it was part of.
struct Mover {
  static Mover Of(const Event& event, SiteId site, bool added) {
    return {uint64_t{event.python_stack} << 32 | event.native_stack, added, 0, site};
  }
  static uint32_t PythonStackOf(uint64_t stacks) { return static_cast<uint32_t>(stacks >> 32); }

  uint64_t stacks = 0;  // The Python one, above the native one.
  bool added = false;
  uint16_t call = 0;  // Only a hint: movements that share it mostly share their stacks.
  SiteId site = 0;
};

// A block that came into use or went out of it, in brief.
struct Movement {
  Mover mover;
  SiteId block_site = 0;
  uint32_t line_number = 0;  // LineTotals::number of the block's line.
  uint64_t time_us = 0;
  uint64_t bytes_before = 0;  // That the block's line held on its device.
  uint64_t blocks_before = 0;
};

// No batch of them is longer.
inline constexpr size_t kMostMovements = 128;

}  // namespace vramtrace
