// What the reader of any view must know: what is missing from its figures, and how to get it.
#pragma once

#include <string>
#include <vector>

#include "analysis/analysis.h"
#include "format/terminal.h"

namespace vramtrace {

std::vector<std::string> Notes(const Analysis& analysis);

// One "note: ..." line for each.
std::string FormatNotes(const std::vector<std::string>& notes, Style style);
inline std::string FormatNotes(const Analysis& analysis, Style style) {
  return FormatNotes(Notes(analysis), style);
}

// The line that stands for the helpers, which a view leaves out. Empty if there are none.
std::string FormatHelpers(const Analysis& analysis);

// Follows the run's name: "ran out of memory on cuda:0".
std::string FormatRunFailure(const RunFailure& failure);

}  // namespace vramtrace
