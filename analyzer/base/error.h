// The exception that the analyzer throws for failures that the user should be told about.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace vramtrace {

// The message is one line, and is printed as it is.
class Error : public std::runtime_error {
 public:
  template <typename... Arguments>
  explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

// "cannot open PATH: No such file or directory", from errno.
inline Error SystemError(std::string_view verb, std::string_view path) {
  const int cause = errno;
  return Error("cannot {} {}: {}", verb, path, std::generic_category().message(cause));
}

}  // namespace vramtrace
