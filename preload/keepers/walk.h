// One walk: it pauses the program, finds what keeps each block, and publishes that.
#pragma once

#include <cstdint>

namespace vramtrace::shim::keepers {

struct WalkOptions {
  uint64_t limit_us;
  uint64_t enough_blocks;  // See Search.
  bool is_at_exit = false;
  bool offers_more = false;  // Unless it finds enough, it asks the collector for a longer walk.
};

struct WalkResult {
  uint64_t pause_us = 0;
  bool awaits_answer = false;
  uint64_t missing_blocks = 0;  // How far it fell short of enough, unless it walked everything.
};

// The caller must hold the GIL. If it cannot walk, it leaves a notice.
WalkResult Walk(const WalkOptions& options);

}  // namespace vramtrace::shim::keepers
