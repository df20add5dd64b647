#pragma once

#include <string>
#include <vector>

#include "views/analysis.h"

namespace vramtrace {

// What the reader of any view must know: what is missing from its figures, and how to get it.
std::vector<std::string> Notes(const Analysis& analysis);

// The same, as lines for a terminal.
std::string FormatNotes(const Analysis& analysis);

// The line that stands for the helpers, which a view leaves out. Empty if there are none.
std::string FormatHelpers(const Analysis& analysis);

// Follows the run's name: "ran out of memory on cuda:0".
std::string FormatRunFailure(const RunFailure& failure);

}  // namespace vramtrace
