// The parts of the report's HTML page, which the build embeds from this folder and from d3.
#pragma once

#include <string_view>

namespace vramtrace::report {

extern const std::string_view kSkeleton;  // page.html, with a placeholder for each other part.
extern const std::string_view kStyle;
extern const std::string_view kScript;  // An import map that holds every JavaScript module.
extern const std::string_view kD3;

}  // namespace vramtrace::report
