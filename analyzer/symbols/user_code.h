// Tells the user's own code from libraries, by its paths and names.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vramtrace {

class UserCode {
 public:
  // Code whose path has one of these patterns in it is the user's, wherever it is installed. A
  // pattern may have the wildcards * and ?.
  explicit UserCode(std::vector<std::string> patterns = {}) : patterns_(std::move(patterns)) {}

  // The patterns in VRAMTRACE_MINE, which separates them with colons, and `more`.
  static UserCode FromEnvironment(std::vector<std::string> more = {});

  // Whether a Python file is the user's. `outermost_file` is that of the stack's outermost frame.
  // It decides about "<string>", which is the user's code under `python -c`, and otherwise
  // generated.
  bool HasPythonFile(const std::string& file, const std::string& outermost_file) const;

  // Whether a native frame is the user's. `file` and `function` may be empty.
  bool HasNativeFrame(const std::string& module, const std::string& file,
                      std::string_view function) const;

 private:
  bool Claims(const std::string& path) const;

  std::vector<std::string> patterns_;
};

bool IsPythonInterpreter(std::string_view module, std::string_view function);

}  // namespace vramtrace
