// A block's Python and native frames as one stack.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "replay/block.h"

namespace vramtrace {

struct WholeFrame : StackEntry {
  // Never empty: the function, or else the address in its module.
  std::string Name() const;

  bool is_users = false;
};

// Innermost first. Python's frames take the place of the interpreter's own.
std::vector<WholeFrame> WholeStack(const Block& block, const Catalog& catalog,
                                   const UserCode& user_code);

using StackId = std::pair<uint32_t, uint32_t>;
inline StackId StackIdOf(const Block& block) { return {block.native_stack, block.python_stack}; }

struct StackSum {
  Block example;
  uint64_t blocks = 0;
  uint64_t bytes = 0;
};
using StackSums = std::map<StackId, StackSum>;

void AddTo(StackSums& sums, const Block& block);
StackSums SumByStack(const std::vector<Block>& blocks, Layer layer);

}  // namespace vramtrace
