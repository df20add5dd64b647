// The keys by which blocks can be grouped: what `--by` takes. A new key is a value of GroupBy, a
// row in group_key.cc, and a label in format/groups.cc. Every view that groups blocks then takes
// it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/replay.h"

namespace vramtrace {

enum class GroupBy { kLine, kCategory, kModule, kShape, kStack, kKeeper };

using GroupIds = std::pair<uint64_t, uint64_t>;

struct GroupKey {
  // How many ways there are to match a group of one run with a group of another.
  static constexpr int kMatchings = 4;

  GroupBy by;
  std::string_view name;
  // Quick to get. Blocks with equal ids are in one group.
  GroupIds (*ids)(const Block& block);
  // Equal for exactly the blocks of one group in one process. Ids cannot tell that, since the shim
  // gives a stack or a shape a second id when its tables start afresh.
  std::string (*identity)(const Block& block, const Replay& replay);
  // Equal for the same group in another run. Each matching, from 0 on, allows for more change in
  // the program than the one before. An empty result matches nothing.
  std::string (*match)(const Block& block, const Replay& replay, int matching);

  bool needs_labels = false;  // See Selection.
};

std::span<const GroupKey> GroupKeys();

inline const GroupKey& KeyOf(GroupBy by) { return GroupKeys()[static_cast<size_t>(by)]; }

// The stack that a block is grouped by, innermost first: the Python frames if there are any, and
// else the native ones.
std::vector<StackEntry> StackOf(const Block& block, const Catalog& catalog);

}  // namespace vramtrace
