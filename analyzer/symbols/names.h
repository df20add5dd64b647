// Turns a symbol into the short function name that views show.
#pragma once

#include <string>

namespace vramtrace {

// A function's qualified name, without return type, template arguments or parameters:
// "_ZN6Solver4StepIfEEvi" gives "Solver::Step".
std::string ShortFunctionName(const char* symbol);

}  // namespace vramtrace
