// What a group of blocks is called, and the table of one moment's groups.
#pragma once

#include <string>
#include <vector>

#include "analysis/snapshot.h"
#include "analysis/whole_stack.h"
#include "format/json.h"

namespace vramtrace {

// Throws unless the text names a key.
GroupBy ParseGroupBy(const std::string& text);
std::string GroupKeyChoices();  // "line, category, module, shape, stack or keeper"

// One line that tells the block's group from the others.
std::string FormatGroup(const Block& block, const Replay& replay, GroupBy by);

// The keys that a block of that group has in `live --json`, if those tell the group.
json::Json GroupKeysJson(const Block& block, const Replay& replay, GroupBy by);

// The group as frames for a flame graph, innermost first: a whole stack, or else one frame.
std::vector<WholeFrame> GroupFrames(const Block& block, const Replay& replay,
                                    const UserCode& user_code, GroupBy by);

// At most `limit` of the groups, which are the snapshot's.
std::string FormatGroups(const Snapshot& snapshot, const std::vector<BlockGroup>& groups,
                         GroupBy by, size_t limit);

}  // namespace vramtrace
