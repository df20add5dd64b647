// The command lines of the views.
#pragma once

#include <string>
#include <vector>

namespace vramtrace {

const std::vector<std::string>& ViewNames();
bool IsView(const std::string& name);

// Returns the exit status.
int View(const std::string& view, const std::vector<std::string>& words);

}  // namespace vramtrace
