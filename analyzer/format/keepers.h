// What keeps some blocks, in words and as JSON.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/keepers.h"
#include "format/json.h"

namespace vramtrace {

// "history[*] (local of main)", "total -> autograd graph". Empty for path 0.
std::string FormatKeeperPath(uint32_t path, const Catalog& catalog);

// For each keeper: its path, the line that probably stores it, and how to mend it. A line that
// belongs to the one before it is indented.
std::vector<std::string> FormatKeepers(std::span<const Keeper> keepers, const Replay& replay,
                                       bool with_bytes);

// With a heading, a row for each of the largest.
std::string FormatKeeperTable(const std::vector<Keeper>& keepers, const Replay& replay,
                              size_t limit);

// One sentence on what to change.
std::string FormatMend(const Keeper& keeper, const Catalog& catalog);

json::Json KeeperRows(const std::vector<Keeper>& keepers, const Replay& replay);

}  // namespace vramtrace
