// The offline pages of `report` and `diff --html`. The script in page/ draws their data.
#pragma once

#include <optional>
#include <string>

#include "views/diff.h"

namespace vramtrace {

// Each is JSON, and a few MiB at most for a run of any length.
std::string ReportData(const Analysis& analysis);
std::string DiffData(const Diff& diff, const Analysis& before, const Analysis& after,
                     const std::optional<std::string>& failure);

// Throws in a build without d3, as Page does.
void RequirePage();

std::string Page(std::string_view data);

}  // namespace vramtrace
