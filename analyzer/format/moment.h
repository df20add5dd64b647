// A moment of a run, as `--at` takes it and as the views name it.
#pragma once

#include <string>

#include "analysis/moment.h"

namespace vramtrace {

inline constexpr const char* kMomentForms =
    "peak, end, oom, a mark's name, a time since the start such as 90s, or a time of day such as "
    "14:05:09.120";

// Takes "end", "peak", "oom", a time since the start such as "90s", or the log's "14:05:09.120".
// Anything else names a mark. Throws if the text is empty.
Moment ParseMoment(const std::string& text);

std::string MomentName(const Moment& moment);    // "peak", "90s"
std::string FormatMoment(const Moment& moment);  // "at the peak", "after 90s"

}  // namespace vramtrace
