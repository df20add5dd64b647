// Tells the user's own code from libraries, by its paths and names.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vramtrace {

class UserCode {
 public:
  // Code whose path has one of `mine` in it is the user's, wherever it is installed, unless it has
  // one of `not_mine`. A pattern may have the wildcards * and ?.
  struct Patterns {
    bool operator==(const Patterns&) const = default;

    std::vector<std::string> mine = {};
    std::vector<std::string> not_mine = {};
  };

  UserCode() = default;
  explicit UserCode(Patterns patterns) : patterns_(std::move(patterns)) {}

  // The patterns in VRAMTRACE_MINE and VRAMTRACE_NOT_MINE, which separate them with colons, and
  // `more`.
  static UserCode FromEnvironment(Patterns more);
  static UserCode FromEnvironment() { return FromEnvironment(Patterns()); }

  bool operator==(const UserCode&) const = default;
  void Serialize(auto& archive) { archive(patterns_.mine, patterns_.not_mine); }

  bool Disowns(const std::string& path) const;

  // Whether a Python file is the user's. `outermost_file` is that of the stack's outermost frame.
  // It decides about "<string>", which is the user's code under `python -c`, and otherwise
  // generated.
  bool HasPythonFile(const std::string& file, const std::string& outermost_file) const;

  // Whether a native frame is the user's. `file` and `function` may be empty.
  bool HasNativeFrame(const std::string& module, const std::string& file,
                      std::string_view function) const;

 private:
  bool Claims(const std::string& path) const;

  Patterns patterns_;
};

// "-packages/name/" for a file of an installed package, and else empty.
std::string_view PackageOf(std::string_view file);

bool IsPythonInterpreter(std::string_view module, std::string_view function);

}  // namespace vramtrace
