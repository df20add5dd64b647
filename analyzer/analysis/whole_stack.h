// A block's Python and native frames as one stack.
#pragma once

#include <vector>

#include "replay/block.h"

namespace vramtrace {

struct WholeFrame : StackEntry {
  bool is_users = false;
};

inline bool IsSamePlace(const StackEntry& a, const StackEntry& b) {
  if (a.has_line()) return a.symbol.line == b.symbol.line && a.symbol.file == b.symbol.file;
  return a.offset == b.offset && a.module == b.module && a.symbol.function == b.symbol.function;
}

// Innermost first. Python's frames take the place of the interpreter's own.
std::vector<WholeFrame> WholeStack(const Block& block, const Catalog& catalog,
                                   const UserCode& user_code);

}  // namespace vramtrace
