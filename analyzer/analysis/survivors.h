// Which of a stack's blocks have outlived their peers, the blocks of that stack that were freed?
#pragma once

#include <vector>

#include "analysis/stack_history.h"

namespace vramtrace {

struct Survivors {
  std::vector<BlockLife> blocks;  // Oldest first.
  // The first so many are older than their peers get. The rest are younger, but probably stay too.
  size_t certain = 0;
  uint64_t usual_lifetime = 0;  // The longest that peers live, but for a few.
};

// `blocks` are those that the stack held at its last allocation, oldest first.
Survivors FindSurvivors(const StackHistory& stack, const std::vector<BlockLife>& blocks);

}  // namespace vramtrace
