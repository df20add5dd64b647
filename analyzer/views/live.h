// `vramtrace live`: which blocks are alive at a moment?
#pragma once

#include <optional>
#include <string>

#include "analysis/snapshot.h"
#include "command/command_line.h"
#include "format/terminal.h"

namespace vramtrace {

struct LiveOptions {
  Moment moment;
  std::optional<GroupBy> by;
  bool all = false;
};

std::string FormatLive(const Analysis& analysis, const LiveOptions& options, Style style);
std::string LiveJson(const Analysis& analysis, const LiveOptions& options);

int LiveCommand(CommandLine& line);

}  // namespace vramtrace
