// Takes secrets out of commands and source text, by the same rules as the shim. They are masked
// before they go into a trace. Views mask them again, since not every trace was written so.
#pragma once

#include <string>
#include <string_view>

#include "trace/records.h"

namespace vramtrace {

// `command` is words joined by spaces.
std::string MaskedCommand(std::string_view command);
std::string MaskedSource(std::string_view lines);

// Leaves the command as it is if it is masked already, or if the user has asked to keep it, either
// when the process was recorded or in this process's environment.
ProcessInfo WithMaskedCommand(ProcessInfo process);

}  // namespace vramtrace
