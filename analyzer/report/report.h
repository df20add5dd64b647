// `vramtrace report`, and the page of `diff --html`: each is one HTML file that needs no network.
#pragma once

#include <optional>
#include <string>

#include "analysis/diff.h"
#include "command/command_line.h"
#include "command/output.h"

namespace vramtrace {

int ReportCommand(CommandLine& line);

extern const OutputKind kDiffPageKind;
std::string WriteDiffPage(const Diff& diff, const std::optional<std::string>& failure);

}  // namespace vramtrace
