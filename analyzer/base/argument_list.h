// Turns a command's words into the argv array that exec and posix_spawn take.
#pragma once

#include <string>
#include <vector>

namespace vramtrace {

// The result ends with a null pointer. The others point into `strings`, which must outlive them.
inline std::vector<char*> ArgumentPointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace vramtrace
