#pragma once

#include <optional>
#include <string>

namespace vramtrace {

// `vramtrace info`: what the machine has, and whether tracing works on it.
int InfoCommand(const std::optional<std::string>& python, bool as_json);

}  // namespace vramtrace
