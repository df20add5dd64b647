// Takes secrets out of commands and source text, by the rules that the shim has for them. Traces
// get them masked, and views mask them again, for the traces that were written without.
#pragma once

#include <string>
#include <string_view>

#include "trace/records.h"

namespace vramtrace {

// `command` is words joined by spaces.
std::string MaskedCommand(std::string_view command);
std::string MaskedSource(std::string_view lines);

// Leaves the command as it is if it has been masked, or if the user has asked to keep it, then or
// now.
ProcessInfo WithMaskedCommand(ProcessInfo process);

}  // namespace vramtrace
