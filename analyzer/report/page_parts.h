// The files of page/, and d3, as the build found them.
#pragma once

#include <string_view>

namespace vramtrace::report {

extern const std::string_view kSkeleton;
extern const std::string_view kStyle;
extern const std::string_view kScript;
extern const std::string_view kD3;  // Empty if the build found none.

}  // namespace vramtrace::report
