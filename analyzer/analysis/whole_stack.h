// A block's Python and native frames as one stack.
#pragma once

#include <vector>

#include "replay/block.h"

namespace vramtrace {

struct WholeFrame : StackEntry {
  bool is_users = false;
};

// Innermost first. Python's frames take the place of the interpreter's own.
std::vector<WholeFrame> WholeStack(const Block& block, const Catalog& catalog,
                                   const UserCode& user_code);

}  // namespace vramtrace
