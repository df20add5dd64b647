// What the memory is and what would save some, in words and as JSON.
#pragma once

#include <string>
#include <vector>

#include "analysis/contents.h"
#include "analysis/savings.h"
#include "format/json.h"

namespace vramtrace {

// "in the backward pass", or nothing.
std::string_view FormatWhen(Contents::When when);

// A row for each of the largest categories, with its largest modules.
std::string FormatCategories(const Contents& contents, const Replay& replay, size_t limit);
// "activations 1.9 GiB, weights 313.2 MiB"
std::string FormatCategoriesInLine(const Contents& contents);

// The blocks in that layer as a tree, with the `limit` largest nodes.
std::string FormatModuleTree(const std::vector<Block>& blocks, Layer layer, const Catalog& catalog,
                             size_t limit);

std::string FormatLineParts(const std::vector<LinePart>& parts, const Replay& replay, size_t limit);

std::string FormatSaving(const Saving& saving, const ProcessAnalysis& process, Device device);
// Under a heading. Empty if there are none.
std::string FormatSavings(const std::vector<Saving>& savings, const ProcessAnalysis& process,
                          Device device);

// The rows of all the process's devices.
json::Json CategoryRows(const ProcessAnalysis& process);
json::Json SavingRows(const ProcessAnalysis& process);

}  // namespace vramtrace
