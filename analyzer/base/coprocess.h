#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/file.h"

namespace vramtrace {

// A program that answers lines with lines. It gets a terminal, as it would hold its answers back
// from a pipe. Failures throw an Error.
class Coprocess {
 public:
  explicit Coprocess(const std::vector<std::string>& command);
  ~Coprocess();
  Coprocess(const Coprocess&) = delete;
  Coprocess& operator=(const Coprocess&) = delete;

  void Write(std::string_view text) const { terminal_.Write(text); }

  // Gives up on a program that stays silent for too long.
  std::string ReadLine();

 private:
  File terminal_;
  pid_t pid_ = 0;
  std::string unread_;
};

}  // namespace vramtrace
