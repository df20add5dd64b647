// `vramtrace diff`: what changed between two runs?
#pragma once

#include <optional>
#include <string>

#include "analysis/diff.h"
#include "command/command_line.h"
#include "command/output.h"

namespace vramtrace {

std::string FormatDiff(const Diff& diff, bool all, Style style);
// A comment for a pull request. `failure` is why the diff is over its budget, if it is.
std::string DiffMarkdown(const Diff& diff, bool all, const std::optional<std::string>& failure);
std::string DiffJson(const Diff& diff);

// `--html` is the report's work, and the two folders do not include each other.
struct DiffPage {
  OutputKind kind;
  std::string (*write)(const Diff& diff, const std::optional<std::string>& failure);
};

int DiffCommand(CommandLine& line, const DiffPage& page);

}  // namespace vramtrace
